"""Find NVIDIA's tools, and say how to get one that can't be used."""

import importlib.util
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from sitegen.evaluation.machine.isolation import clean_environment
from sitegen.model import Cause

NCU, SANITIZER = "ncu", "compute-sanitizer"
NO_PERMISSION = (
    "The driver doesn't share its performance counters (ERR_NVGPUCTRPERM): load the nvidia module with "
    "NVreg_RestrictProfilingToAdminUsers=0, or start the container with --cap-add=SYS_ADMIN."
)
_NAMES = {NCU: "Nsight Compute", SANITIZER: "Compute Sanitizer"}
_USUAL_TOOLKIT = "/usr/local/cuda"


def tool_status() -> dict[str, str | None]:
    """For each tool, None if it is there, or why not and how to get it.

    Whether the driver shares its counters shows only when a kernel is profiled.
    """
    no_torch = 'torch is not installed; it comes with the extra "eval".'
    return {
        **{tool: missing[1] if (missing := why_missing(tool)) else None for tool in (NCU, SANITIZER)},
        "torch.profiler": None if importlib.util.find_spec("torch") else no_torch,
    }


def find_tool(tool: str) -> str | None:
    toolkit = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or _USUAL_TOOLKIT
    found = shutil.which(tool) or shutil.which(tool, path=Path(toolkit, "bin"))
    return str(Path(found).absolute()) if found else None


def why_missing(tool: str, device_kind: str = "cuda") -> tuple[Cause, str] | None:
    if device_kind != "cuda":
        return Cause.NEEDS_A_GPU, f"{_NAMES[tool]} examines GPU code, and this kernel ran on the CPU."
    if find_tool(tool) is None:
        return (
            Cause.NOT_INSTALLED,
            f"{_NAMES[tool]} is not installed: {tool} comes with the CUDA toolkit; put it on PATH.",
        )
    return None


def tool_title(tool: str) -> str:
    """Such as "Nsight Compute 2025.3.1"."""
    version = re.search(r"Version (\d+\.\d+\.\d+)", _answer(find_tool(tool) or tool, "--version"))
    return f"{_NAMES[tool]} {version[1]}" if version else _NAMES[tool]


def mentions(tool: str, word: str) -> bool:
    """Whether the installed version's help has this option or value."""
    return word in _answer(find_tool(tool) or tool, "--help")


@cache
def _answer(path: str, option: str) -> str:
    try:
        done = subprocess.run([path, option], env=clean_environment(), capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")

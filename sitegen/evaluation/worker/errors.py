"""Describe an exception by what happened in this process. A kernel's own words prove nothing."""

import dis
import errno
import sys
import traceback
from typing import Any

import torch

from sitegen.evaluation.compiling.loader import why_machine_failed
from sitegen.evaluation.measuring import driver
from sitegen.evaluation.measuring.shared_buffer import SharingError

_NOT_THE_KERNELS = ("/sitegen/evaluation/", "/torch/nn/modules/module.py", "<frozen importlib")
_refused_bytes: list[int] = []


def watch_allocations() -> None:
    """Note each allocation that torch's CUDA allocator refuses."""
    attach = vars(torch._C)["_cuda_attach_out_of_memory_observer"]
    attach(lambda _device, size, *_: _refused_bytes.append(size))


def forget_refusals() -> None:
    _refused_bytes.clear()


def describe(error: BaseException, *, on_gpu: bool) -> dict[str, Any]:
    """The facts from which the judge decides whose fault it is, and the text for people."""
    return {
        "error": f"{type(error).__name__}: {error}"[:4000],
        "refused_bytes": max(_refused_bytes, default=0),
        "cuda_status": _cuda_status(error) if on_gpu else 0,
        "disk_full": isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT),
        "machine_fault": why_machine_failed(error),
        "needs_a_gpu": not on_gpu and _comes_of_no_gpu(error),
        "unshared": isinstance(error, SharingError),
        "missing_package": isinstance(error, ModuleNotFoundError) and error.name is not None,
        "unloadable": isinstance(error, ImportError | AttributeError),
    }


def log(error: BaseException) -> None:
    """Print a traceback with only the frames that concern the kernel's author."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not any(part in frame.filename for part in _NOT_THE_KERNELS)]
    print(*traceback.format_list(theirs), *traceback.format_exception_only(error), sep="", file=sys.stderr)


def _comes_of_no_gpu(error: BaseException) -> bool:
    """Whether it was raised inside torch.cuda, or on purpose by a function that asks `is_cuda`."""
    step = error.__traceback__
    while step:
        code = step.tb_frame.f_code
        refuses = "is_cuda" in code.co_names and dis.opname[code.co_code[step.tb_lasti]] == "RAISE_VARARGS"
        if refuses or step.tb_frame.f_globals.get("__package__") == "torch.cuda":
            return True
        step = step.tb_next
    return False


def _cuda_status(error: BaseException) -> int:
    """Both our DriverError and torch's AcceleratorError carry the status that they cleared."""
    code = getattr(error, "error_code", 0)
    return driver.pending_status() or (code if isinstance(code, int) else 0)

"""Judge and profile a kernel as most harnesses do: a process and a build of its own.

It builds with torch.utils.cpp_extension, compares five draws with allclose and times 100 calls.
"""

import sys
import tempfile
import time
from pathlib import Path

from compile_common import write_as_it_stands

from sitegen.evaluation.machine.lock import DeviceLock
from sitegen.evaluation.machine.processes import run_tool
from sitegen.evaluation.profiling import tools
from sitegen.evaluation.profiling.nsight import SECTION_OPTIONS
from sitegen.model import Language

LOCK = "usual-way"
PROGRAM = f"""
import contextlib, functools, runpy, signal, sys, torch
from torch.utils.cpp_extension import load
from sitegen.evaluation.machine.lock import DeviceLock
job, file, *folders = sys.argv[1:]
task = runpy.run_path("task.py")
def made(model):
    torch.manual_seed(0)
    return model(*task["get_init_inputs"]()).cuda()
def drawn():
    return [x.cuda() if torch.is_tensor(x) else x for x in task["get_inputs"]()]
if file.endswith(".py"):
    built = runpy.run_path(file, task)
else:
    flags = ["-O3", "--use_fast_math", *(f"-isystem={{folder}}" for folder in folders)]
    built = load("kernel", [file], extra_cuda_cflags=flags, build_directory=".")
with DeviceLock({LOCK!r}).exclusive() if job == "judge" else contextlib.nullcontext(), torch.no_grad():
    signal.alarm(30)
    model = made(task["Model"])
    kernel = made(built["ModelNew"]) if file.endswith(".py") else functools.partial(model, fn=built.forward)
    for _ in range(5 if job == "judge" else 1):
        inputs = drawn()
        assert torch.allclose(model(*inputs), kernel(*inputs), 1e-2, 1e-2)
    torch.cuda.profiler.start()
    for _ in range(100 if job == "judge" else 1):
        kernel(*inputs)
        torch.cuda.synchronize()
"""
NCU_OPTIONS = ("--clock-control", "none", "--profile-from-start", "off", *SECTION_OPTIONS)


def the_usual_way(kernel, toolchain, *, profile):
    """The seconds that judging took, whether the kernel passed, and the seconds of its Nsight profile."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "task.py").write_text(kernel.task.source, encoding="utf-8")
        if kernel.language is Language.PYTHON:
            (file := folder / "kernel.py").write_text(kernel.source, encoding="utf-8")
        else:
            file = write_as_it_stands(kernel, folder)
        variables = {"TORCH_CUDA_ARCH_LIST": toolchain.capability, "CUDA_HOME": toolchain.cuda_home}
        variables["TORCH_EXTENSIONS_DIR"] = name

        def run(job, *tool):
            began = time.monotonic()
            command = [*tool, sys.executable, "-c", PROGRAM, job, str(file), *toolchain.library_includes]
            passed = run_tool(command, folder, lambda: False, variables).code == 0
            return time.monotonic() - began, passed

        result = dict(zip(("wall", "passed"), run("judge"), strict=True))
        if profile and result["passed"] and (ncu := tools.find_tool(tools.NCU)):
            with DeviceLock(f"{LOCK}-ncu").exclusive():  # the counters serve one process at a time
                seconds, profiled = run("profile", ncu, *NCU_OPTIONS)
            result |= {"profile": seconds} if profiled else {}
        return result

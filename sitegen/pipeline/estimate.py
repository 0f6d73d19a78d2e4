"""`--dry-run`: rough time and disk for a job, from what public collections cost with 16 cores."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sitegen.evaluation.compiling.python_kernels import builds_extensions
from sitegen.evaluation.linting.embedded import has_code_to_lint
from sitegen.evaluation.machine.pool import default_jobs
from sitegen.evaluation.scheduling.orders import BaselineOrder, LintOrder, Order, ProfileOrder, VerdictOrder
from sitegen.model import Kernel, Language, Settings, Task
from sitegen.pipeline.terminal import megabytes, say, spoken_duration


@dataclass(frozen=True)
class _Pace:
    """Seconds. Those of the host are of one core, and those of the device can't overlap."""

    start: float  # of the judges, or of a profiler
    unit: float  # to parse torch's headers, however few kernels share them
    verdict: float
    jit_verdict: float  # of a kernel that compiles, tunes or captures a graph in its worker
    task: float
    baseline_on_host: float
    profile: float
    task_profile: float  # the reference's, and the hot lines of its best kernels


_ON_GPU = _Pace(
    start=10, unit=60, verdict=0.6, jit_verdict=5, task=0.7, baseline_on_host=25, profile=1.2, task_profile=4
)
_ON_CPU = _Pace(
    start=5, unit=30, verdict=0.7, jit_verdict=5, task=0.4, baseline_on_host=22, profile=0.3, task_profile=0.2
)
_COMPILE_SECONDS, _LINT_SECONDS = 4.0, 1.0  # for each kernel in a unit
_EXTENSION_SECONDS, _EXTENSION_UNIT_SECONDS = 1.0, 40.0  # for a Python kernel's; for each set of flags
_COMPILES_IN_WORKER = re.compile(r"triton|torch\.(?:compile|jit)|CUDAGraph|make_graphed|cudnn\.benchmark")
_FLAG = re.compile(r"""["'](-[^"'\s]+)["']""")
_FURTHER_SHAPE = 0.4  # of a first shape's time
_BASELINE_DEVICE_SECONDS = 1.0
_NETWORK_LEVEL = 3  # KernelBench's whole networks, of which the slowest reach --compile-timeout
_RUN_BYTES, _PROFILE_BYTES, _BUILD_BYTES = 4_000, 8_000, 250_000


def say_estimate(
    orders: Sequence[Order], settings: Settings, devices: int, *, on_cpu: bool, lints: bool
) -> None:
    """Say what the orders would cost, with what would follow if every kernel were verified."""
    if not orders:
        return
    pace, cores = _ON_CPU if on_cpu else _ON_GPU, settings.jobs or default_jobs()
    posed = [order.kernel for order in orders if isinstance(order, VerdictOrder)]
    kernels = list({kernel.identity: kernel for kernel in posed}.values())
    tasks = {order.task.identity: order.task for order in orders if isinstance(order, BaselineOrder)}
    tasks |= {kernel.task.identity: kernel.task for kernel in posed if "compile" in settings.baselines}
    profiled = [
        order.kernel for order in orders if isinstance(order, ProfileOrder)
    ] + kernels * settings.profile
    linted = sum(isinstance(order, LintOrder) for order in orders)
    linted += sum(map(has_code_to_lint, kernels)) * lints

    verdicts = _verdict_seconds(kernels, len(posed), pace, cores, devices) if kernels else 0
    later = {
        "torch.compile": _baseline_seconds(list(tasks.values()), pace, cores, devices, settings),
        "Profiles": _profile_seconds(profiled, pace, devices) if profiled else 0,
        "clang-tidy": linted and pace.unit / 2 + linted * _LINT_SECONDS / cores,
    }
    for name, seconds in {"Verdicts": verdicts, **later}.items():
        if seconds:
            say(f"{name}: about {spoken_duration(seconds)}.")
    whose = "a server's CPU" if on_cpu else "an H100"
    say(f"In all: about {spoken_duration(verdicts + max(later.values()))}, cold, at the pace of {whose}.")
    runs = megabytes(len(posed) * _RUN_BYTES + len(profiled) * _PROFILE_BYTES)
    say(f"Disk: about {runs} of results, and {megabytes(len(kernels) * _BUILD_BYTES)} of builds to cache.")


def _verdict_seconds(kernels: Sequence[Kernel], shapes: int, pace: _Pace, cores: int, devices: int) -> float:
    """Compiling and measuring overlap, so the slower of the two decides."""
    sharing = sum(kernel.language is not Language.PYTHON for kernel in kernels)
    python = [kernel for kernel in kernels if kernel.language is Language.PYTHON]
    flags = [frozenset(_FLAG.findall(kernel.source or "")) for kernel in python if builds_extensions(kernel)]
    extensions = len(flags) * _EXTENSION_SECONDS + len(set(flags)) * _EXTENSION_UNIT_SECONDS
    compiling = (sharing * _COMPILE_SECONDS + extensions) / cores
    jit = sum(bool(_COMPILES_IN_WORKER.search(kernel.source or "")) for kernel in python)
    measuring = (len(kernels) - jit) * pace.verdict + jit * pace.jit_verdict
    measuring += len({kernel.task.digest for kernel in kernels}) * pace.task
    measuring *= 1 + _FURTHER_SHAPE * (shapes / len(kernels) - 1)
    return (pace.unit if sharing or flags else pace.start) + max(compiling, measuring / devices)


def _profile_seconds(kernels: Sequence[Kernel], pace: _Pace, devices: int) -> float:
    tasks = len({kernel.task.digest for kernel in kernels})
    return 2 * pace.start + (len(kernels) * pace.profile + tasks * pace.task_profile) / devices


def _baseline_seconds(tasks: list[Task], pace: _Pace, cores: int, devices: int, settings: Settings) -> float:
    networks = sum(task.level == _NETWORK_LEVEL for task in tasks)
    slowest = min(settings.compile_timeout, 60 * networks)
    on_host = math.ceil(len(tasks) / cores) * pace.baseline_on_host
    return max(on_host, slowest, len(tasks) * _BASELINE_DEVICE_SECONDS / devices)

"""What building a kernel gives."""

from dataclasses import dataclass, field

from sitegen.evaluation.compiling.process import TIME_LIMIT, Finished
from sitegen.model import CompilerReport, Flag, Kernel, Verdict


@dataclass(frozen=True)
class Artifact:
    """Plain strings, so that it crosses to a worker as JSON."""

    kind: str  # "extension" or "python"
    path: str  # a shared library, which other kernels may share, or a Python file
    module: str  # also the stem of the source's name in line information, and its C++ namespace if shared


@dataclass(frozen=True)
class Build:
    kernel: Kernel
    artifact: Artifact | None = None
    verdict: Verdict | None = None  # BUILD_FAILED, TIMEOUT or NOT_RUN, where there is no artifact
    reason: str = ""
    log: str = ""
    flags: dict[Flag, str] = field(default_factory=dict)
    report: CompilerReport | None = None


def not_run(kernel: Kernel, reason: str, log: str = "") -> Build:
    return Build(kernel, verdict=Verdict.NOT_RUN, reason=reason, log=log)


def build_failed(kernel: Kernel, reason: str, log: str = "") -> Build:
    return Build(kernel, verdict=Verdict.BUILD_FAILED, reason=reason, log=log)


def interrupted(kernel: Kernel, finished: Finished) -> Build:
    if finished.timed_out:
        reason = f"Building it alone took more than {TIME_LIMIT / 60:.0f} minutes."
        return Build(kernel, verdict=Verdict.TIMEOUT, reason=reason)
    return not_run(kernel, "The compiler was killed or ran out of memory; try a lower --jobs.")


def module_name(kernel: Kernel) -> str:
    """Unique by content. `parsers.compiler.MODULE_NAME` recognises it in any tool's output."""
    return f"sitegen_k{kernel.digest[:16]}"

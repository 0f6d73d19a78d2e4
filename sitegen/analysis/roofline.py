"""How close a kernel comes to what its device can do, and whether memory or arithmetic is the limit."""

from dataclasses import dataclass

from sitegen.analysis.quantities import duration, flops, percent, size
from sitegen.model import Flag, Run, Workload

# Ceilings are what a library reached, not what the silicon allows, so a kernel may pass them a little.
_HEADROOM = 1.3
_TF32_GRADE_ERROR = 1e-4  # float32 arithmetic gives about 1e-6, TF32 about 3e-4
_LAUNCH_SECONDS = 2e-6  # about what an empty kernel takes
_LITTLE_ROOM = 0.25  # the ceilings themselves are hard to reach
_PRECISION_NAMES = {"tf32": "TF32"}


@dataclass(frozen=True)
class Roofline:
    """Where `unavailable` gives a reason, nothing else is filled."""

    share: float = 0.0  # least time over measured time; a little over 1 is possible
    limit: str = ""  # "memory" or "arithmetic"
    least_ms: float = 0.0
    precision: str = ""  # of the arithmetic ceiling; empty where arithmetic was left out
    skips_arithmetic: bool = False  # the reference's FLOPs can't be done in the kernel's time
    headline: str = ""  # "62% of what this GPU can do"
    explanation: str = ""  # the figures behind it, and what they leave out
    unavailable: str = ""
    room: float = 1.0  # the share of the kernel's time that a faster one could save, at most

    @property
    def leaves_little(self) -> bool:
        return self.room <= _LITTLE_ROOM


def roofline(workload: Workload | None, run: Run | None) -> Roofline:
    if run is None or run.timing is None or run.timing.runtime_ms <= 0:
        return Roofline(unavailable="The kernel has no measured time.")
    if workload is None:
        return Roofline(unavailable="The task's bytes and FLOPs have not been counted on this device.")
    if workload.unavailable or not workload.least_bytes or not workload.bytes_per_second:
        return Roofline(unavailable=workload.unavailable or "The task's traffic could not be counted.")

    seconds = run.timing.runtime_ms / 1000
    memory = workload.least_bytes / workload.bytes_per_second
    ceilings = _ceilings(workload, run)
    work = workload.flops or 0
    fitting = [(name, rate) for name, rate in ceilings if work / rate <= seconds * _HEADROOM]
    precision, rate = fitting[0] if work and fitting else ("", 0.0)
    arithmetic = work / rate if rate else 0.0
    skips = bool(work and ceilings and not fitting)
    least = max(memory, arithmetic)

    sentences = [
        f"Moving the task's {size(workload.least_bytes)} once takes {duration(memory)} "
        f"at the {size(workload.bytes_per_second)}/s measured on this device."
    ]
    if rate:
        name = _PRECISION_NAMES.get(precision, precision)
        sentences.append(f"Its {flops(work)} take {duration(arithmetic)} at {flops(rate)}/s in {name}.")
    else:
        sentences.append(_why_no_arithmetic(workload, skips))
    sentences.append(f"The kernel takes {duration(seconds)}.")
    if least > seconds * _HEADROOM:
        sentences.append("So it leaves some data unread or in cache, and no share can be given.")
        return Roofline(skips_arithmetic=skips, unavailable=" ".join(sentences))
    on_gpu = not run.environment.on_cpu
    if on_gpu and least < _LAUNCH_SECONDS:
        sentences.append("A launch alone takes longer than this work, so no kernel can come near 100%.")
    return Roofline(
        share=least / seconds,
        limit="arithmetic" if arithmetic > memory else "memory",
        least_ms=least * 1000,
        precision=precision,
        skips_arithmetic=skips,
        headline=f"{percent(least / seconds)} of what this {'GPU' if on_gpu else 'CPU'} can do",
        explanation=" ".join(sentences),
        room=max(0.0, 1 - max(least, _LAUNCH_SECONDS * on_gpu) / seconds),
    )


def _ceilings(workload: Workload, run: Run) -> list[tuple[str, float]]:
    """The ceilings that could apply to this kernel, lowest first. Its error shows its precision."""
    names = ["float16" if workload.dtype == "bfloat16" else workload.dtype]
    if workload.dtype == "float32":
        tf32_grade = [(trial.error or 0.0) >= _TF32_GRADE_ERROR for trial in run.trials]
        if Flag.REDUCED_PRECISION in run.flags:
            names = ["tf32", "float16"]
        elif any(tf32_grade[:1]):
            names = ["tf32"]
        elif any(tf32_grade) or _reference_outruns_float32(workload, run):
            names = ["float32", "tf32"]  # a network's biases can swamp the error on its own inputs
    rates = {name: rate for name, rate in workload.flops_per_second if rate > 0}
    found = [(name, rates[name]) for name in names if name in rates]
    return found or [(name, rate) for name, rate in rates.items() if name == workload.dtype]


def _reference_outruns_float32(workload: Workload, run: Run) -> bool:
    """The reference skips none of its own FLOPs, so then it uses tensor cores, as cuDNN does by default."""
    rate = dict(workload.flops_per_second).get("float32", 0)
    return bool(run.timing and (workload.flops or 0) > rate * run.timing.eager_ms / 1000 * _HEADROOM)


def _why_no_arithmetic(workload: Workload, skips: bool) -> str:
    if workload.flops is None:
        return "Its FLOPs could not be counted, so arithmetic may set a tighter limit."
    if workload.flops == 0:
        return "It has no matrix product or convolution, and other arithmetic is not counted."
    if skips:
        return (
            f"The reference's {flops(workload.flops)} don't fit in the kernel's time: "
            "the kernel does less arithmetic, so only memory is counted."
        )
    return f"No arithmetic ceiling was measured for {workload.dtype}, so only memory is counted."

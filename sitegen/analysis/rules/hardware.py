"""Rules on how a kernel uses the GPU."""

import re
from collections.abc import Iterator

from sitegen.analysis.evidence import Basis, Evidence, Finding, Severity
from sitegen.analysis.metrics import rule_title
from sitegen.analysis.quantities import counted, number, percent
from sitegen.analysis.rules.kernel_text import function_line
from sitegen.analysis.rules.launches import MainLaunch, main_launch
from sitegen.parsers.nsight import short_name

_LOW_OCCUPANCY = 40.0  # percent; at half, there are usually warps enough
_LIMITERS = {
    "Block Limit Registers": ("registers", "Hold fewer values per thread, or set __launch_bounds__."),
    "Block Limit Shared Mem": ("shared memory", "Use smaller tiles, or more threads per block."),
    "Block Limit Barriers": ("barriers", "Use fewer named barriers, or more threads per block."),
    "Block Limit SM": ("blocks that are too small", "Use 128 threads per block or more."),
}
_STRONG_ESTIMATE = 20.0  # percent
_MOST_ESTIMATES = 2
# Our own rules tell these in plainer words, and with more caution.
_TOLD_ELSEWHERE = {"AchievedOccupancy", "TheoreticalOccupancy", "Occupancy", "ThreadDivergence"}
# These estimate the gain from a unit at its peak, which is large for any kernel that another unit limits.
_NOT_ACTIONABLE = {"HighPipeUtilization", "IssueSlotUtilization", "MemoryL2Compression"}


def spills(evidence: Evidence) -> Iterator[Finding]:
    report = evidence.run.compiler if evidence.run else None
    worst = max(report.functions if report else (), key=lambda f: f.spill_store_bytes, default=None)
    if worst is None or not worst.spill_store_bytes:
        return
    name = short_name(worst.name)
    text = (
        f"{name} needs more than its {worst.registers} registers: the compiler emitted "
        f"{worst.spill_store_bytes:,} bytes of stores to local memory and {worst.spill_load_bytes:,} of "
        "loads. Hold fewer values at once, unroll less, or loosen __launch_bounds__."
    )
    weight, line = min(0.6, worst.spill_store_bytes / 500), function_line(evidence.kernel, name)
    yield Finding("spills", Severity.ADVICE, "Registers spill", text, Basis.MEASURED, line, weight)


def small_grid(evidence: Evidence) -> Iterator[Finding]:
    main = main_launch(evidence)
    if main is None or not (idle := _idle_share(main)):
        return
    if "Grid Size" in main.figures:
        title = "The grid is too small for the GPU"
        text = (
            f"{main.subject} launches {counted(main.figures['Grid Size'], 'block')} on "
            f"{number(main.figures['# SMs'])} multiprocessors, so {percent(idle)} of them have nothing to do."
        )
    else:
        title = "Most of the GPU is idle"
        text = (
            f"{main.subject} leaves the average multiprocessor without work for {percent(idle)} of its time. "
            "The grid is probably too small, or the work too brief."
        )
    text += " If there is enough work, split it over more blocks."
    yield Finding("small-grid", Severity.ADVICE, title, text, main.basis, main.line, idle * main.share)


def low_occupancy(evidence: Evidence) -> Iterator[Finding]:
    main = main_launch(evidence)
    if main is None or main.saturated or _idle_share(main):
        return
    figures = main.figures
    achieved, possible = figures.get("Achieved Occupancy"), figures.get("Theoretical Occupancy")
    if achieved is None or not possible or achieved >= _LOW_OCCUPANCY or main.compute_load >= 60:
        return
    text = f"{main.subject} fills {achieved:.0f}% of the warp slots, which leaves few warps to hide latency. "
    limits = {key: figures[key] for key in _LIMITERS if key in figures}
    tightest = min(limits, key=limits.__getitem__, default=None)
    if achieved < 0.6 * possible:
        title = "Low occupancy, from too little work"
        text += f"Its resources allow {possible:.0f}%, so there are too few blocks, or they finish unevenly."
    elif tightest and limits[tightest] < figures.get("Block Limit Warps", float("inf")):
        cause, advice = _LIMITERS[tightest]
        title = f"Low occupancy, limited by {cause}"
        text += (
            f"A multiprocessor holds only {counted(limits[tightest], 'block')}, "
            f"which allows {possible:.0f}%. {advice}"
        )
    else:
        return
    weight = 0.6 * (1 - achieved / 100) * main.share
    yield Finding("low-occupancy", Severity.ADVICE, title, text, main.basis, main.line, weight)


def divergence(evidence: Evidence) -> Iterator[Finding]:
    main = main_launch(evidence)
    threads = main.figures.get("Avg. Active Threads Per Warp") if main else None
    if main is None or not threads or threads >= 20 or main.figures.get("DRAM Throughput", 0) >= 70:
        return
    text = (
        f"{main.subject} runs {number(threads)} of a warp's 32 threads at a time, on average. Give "
        "neighbouring threads the same branch and the same amount of work, in blocks of whole warps."
    )
    weight = 0.6 * (1 - threads / 32) * main.share
    yield Finding(
        "divergence", Severity.ADVICE, "Warps run partly empty", text, main.basis, main.line, weight
    )


def nsight_estimates(evidence: Evidence) -> Iterator[Finding]:
    main = main_launch(evidence)
    if main is None or main.figures.get("DRAM Throughput", 0) >= 80:
        return  # at the memory's limit, removing a stall only exposes the next
    skipped = _TOLD_ELSEWHERE | _NOT_ACTIONABLE | ({"LaunchConfiguration"} if _idle_share(main) else set())
    told = 0
    for rule in sorted(main.launch.rules, key=lambda rule: -(rule.speedup_percent or 0)):
        gain = rule.speedup_percent or 0
        if gain < _STRONG_ESTIMATE or told == _MOST_ESTIMATES:
            return
        if rule.name not in skipped:
            skipped.add(rule.name)
            told += 1
            scope = "its time" if rule.speedup_type == "global" else "the time of the unit concerned"
            gist = " ".join(re.split(r"(?<=\.) (?=[A-Z])", rule.description)[:2])
            text = f"{main.subject} could save up to {gain:.0f}% of {scope}, Nsight Compute estimates. {gist}"
            weight = gain / 100 * main.share * (0.6 if rule.speedup_type == "global" else 0.3)
            yield Finding(
                "nsight-estimate", Severity.ADVICE, rule_title(rule), text, main.basis, main.line, weight
            )


def _idle_share(main: MainLaunch) -> float:
    """The share of the GPU that gets no work, or 0 where that is too small to mention."""
    figures = main.figures
    if "Grid Size" in figures:
        idle = 1 - figures["Grid Size"] / figures["# SMs"] if figures.get("# SMs") else 0.0
        return idle if idle >= 0.25 else 0.0
    # The archive has no grid size. Instructions per cycle, overall and while active, give the idle time.
    active = figures.get("Executed Ipc Active", 0.0)
    idle = 1 - figures.get("Executed Ipc Elapsed", active) / active if active >= 0.05 else 0.0
    return min(idle, 0.99) if idle >= 0.7 else 0.0

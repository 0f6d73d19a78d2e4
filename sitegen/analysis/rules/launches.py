"""The profiled launches that are worth a finding."""

from dataclasses import dataclass

from sitegen.analysis.evidence import Basis, Evidence
from sitegen.analysis.metrics import call_seconds, figures, total_seconds
from sitegen.analysis.rules.kernel_text import function_line
from sitegen.model import Launch
from sitegen.parsers.nsight import short_name

_WORTH_MENTION = 0.2  # of the call's GPU time
_SATURATED = 80.0  # percent of a unit's peak


@dataclass(frozen=True)
class MainLaunch:
    launch: Launch
    subject: str  # how a sentence begins when it is about this launch
    figures: dict[str, float]
    share: float  # of the call's GPU time
    basis: Basis
    line: int | None

    @property
    def memory_load(self) -> float:
        keys = ("Memory Throughput %", "Mem Busy", "Max Bandwidth", "DRAM Throughput")
        return max(self.figures.get(key, 0.0) for key in keys)

    @property
    def compute_load(self) -> float:
        # Not "Compute (SM) Throughput": it includes the load and store pipes, which aren't arithmetic.
        return self.figures.get("SM Busy", 0.0)

    @property
    def saturated(self) -> bool:
        """More warps or blocks can't help a launch that already fills a unit."""
        return max(self.memory_load, self.compute_load) >= _SATURATED


def main_launch(evidence: Evidence) -> MainLaunch | None:
    """The longest launch of the submission's own. A library's are tuned already, and not ours to change."""
    measured = evidence.nsight is not None and bool(evidence.nsight.launches)
    profile = evidence.nsight if measured else evidence.reported_nsight
    if profile is None:
        return None
    basis = Basis.MEASURED if measured else Basis.REPORTED
    times = [total_seconds(launch) for launch in profile.launches]
    whole = call_seconds(profile)
    for seconds, launch in sorted(zip(times, profile.launches, strict=True), key=lambda pair: -pair[0]):
        share = seconds / whole if whole else 1.0
        if share < _WORTH_MENTION:
            break
        name = short_name(launch.function)
        line = function_line(evidence.kernel, name)
        if line is not None:
            return MainLaunch(launch, name, figures(launch), share, basis, line)
        if not name and "__global__" in (evidence.kernel.source or ""):
            return MainLaunch(launch, "The profiled launch", figures(launch), share, basis, None)
    return None

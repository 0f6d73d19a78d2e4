"""The pass that collects Nsight Compute's metrics and rules for each launch."""

from collections.abc import Sequence

from sitegen.evaluation.profiling import tools
from sitegen.evaluation.profiling.functions import MOST_SAMPLED, first_of_each, most_telling, name_and_shape
from sitegen.evaluation.profiling.job import ProfileJob
from sitegen.evaluation.profiling.ncu_pass import AS_TABLE, NcuPass
from sitegen.evaluation.profiling.process import ProcessReport
from sitegen.model import Launch, NsightProfile
from sitegen.parsers.nsight import grouped

_SECTIONS = (
    "SpeedOfLight",
    "ComputeWorkloadAnalysis",
    "MemoryWorkloadAnalysis",
    "Occupancy",
    "LaunchStats",
    "SchedulerStats",
    "WarpStateStats",
)
SECTION_OPTIONS = tuple(word for section in _SECTIONS for word in ("--section", section))


class NsightPass(NcuPass):
    kind = NsightProfile

    def _options(self, jobs: Sequence[ProfileJob], *, sampled: bool) -> tuple[str, ...]:
        chosen = first_of_each(most_telling(jobs[0].kernel, self._seen.get(jobs[0], ()))) if sampled else ()
        return (*AS_TABLE, *SECTION_OPTIONS, *chosen)

    def _details(self, outcome: ProcessReport) -> str:
        return outcome.log

    def _record(self, job: ProfileJob, launches: dict[int, Launch], *, sampled: bool) -> NsightProfile:
        tool, total, profiled = tools.tool_title(tools.NCU), self._launch_count(job), len(launches)
        averaged, coverage = grouped(launches.values()), 1.0
        if sampled:
            averaged, coverage = self._with_counts(job, averaged), self._coverage(job, averaged)
            tool += "; repeated launches were profiled once"
            tool += f", up to a limit of {MOST_SAMPLED}" if profiled >= MOST_SAMPLED else ""
        if coverage < 1:
            tool += f"; {coverage:.0%} of the call's GPU time is covered"
        if profiled < total:
            tool += f"; {profiled:,} of the call's {total:,} launches"
        return NsightProfile(
            **job.subject(self._context.device.environment.device),
            launches=averaged,
            tool=tool,
            coverage=coverage,
        )

    def _coverage(self, job: ProfileJob, launches: Sequence[Launch]) -> float:
        """The share of the call's GPU time that these stand for; all of it, where that isn't known."""
        shapes = set(map(name_and_shape, launches))
        seen = self._seen.get(job, ())
        part = sum(each.seconds for each in seen if name_and_shape(each) in shapes)
        return float(f"{part / sum(each.seconds for each in seen):.3g}") if part else 1.0

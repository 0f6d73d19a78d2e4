"""The pass that samples where the warps of a kernel's own GPU functions are, line by line.

ncu's source page doesn't mark where a launch ends, so launches are printed from a report, one by one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sitegen.evaluation.machine.processes import run_tool
from sitegen.evaluation.profiling import tools
from sitegen.evaluation.profiling.functions import any_of, callable_names, first_of_each
from sitegen.evaluation.profiling.job import ProfileJob
from sitegen.evaluation.profiling.line_map import LineMap
from sitegen.evaluation.profiling.line_totals import SampledLaunch, hot_lines
from sitegen.evaluation.profiling.ncu_pass import AS_TABLE, NcuPass
from sitegen.evaluation.profiling.process import ProcessReport, one_line
from sitegen.evaluation.profiling.torch_pass import SeenLaunch
from sitegen.model import Cause, Launch, LineProfile, Record, Task
from sitegen.parsers.nsight import launch_seconds, nsight_errors, short_name
from sitegen.parsers.nsight_source import lacks_line_information, parse_source_page
from sitegen.temporary import temporary_folder

_SECTIONS = ("--section", "SourceCounters", "--section", "SpeedOfLight")  # the second has the duration
_SOURCE_PAGE = ("--page", "source", "--print-source", "cuda,sass")
_WRITTEN, _READ = "written.ncu-rep", "read.ncu-rep"  # so that no process is given another's report
_MOST_FUNCTIONS = 8  # the longest; printing each takes about a second
_NONE_OF_ITS_OWN = "It launches no GPU function of its own."


class LinePass(NcuPass):
    kind = LineProfile
    _folder: Path

    def run(
        self, jobs: list[ProfileJob], seen: Mapping[ProfileJob, list[SeenLaunch]]
    ) -> Iterator[tuple[Task, Record]]:
        """A library's functions have no lines to show, so they are not profiled."""
        own = {}
        for job in jobs:
            names = callable_names(job.kernel)
            launches = [each for each in seen.get(job, ()) if short_name(each.function) in names]
            if seen.get(job) and not launches:
                yield job.kernel.task, self._without(job, None, _NONE_OF_ITS_OWN)
            else:
                own[job] = launches
        if own:
            with temporary_folder("lines") as folder:
                self._folder = Path(folder)
                yield from super().run(list(own), own)

    def _options(self, jobs: Sequence[ProfileJob], *, sampled: bool) -> tuple[str, ...]:
        own = [launch for job in jobs for launch in self._seen[job]]
        chosen = first_of_each(own) if sampled else ("--kernel-name", any_of(own))
        return (*_SECTIONS, "--export", str(self._folder / _WRITTEN), *chosen)

    def _details(self, outcome: ProcessReport) -> str:
        try:
            (self._folder / _WRITTEN).replace(self._folder / _READ)
        except FileNotFoundError:
            return ""
        return self._print()

    def _record(self, job: ProfileJob, launches: dict[int, Launch], *, sampled: bool) -> Record:
        if sampled:
            launches = dict(zip(launches, self._with_counts(job, list(launches.values())), strict=True))
        names, found = callable_names(job.kernel), []
        own = {number: launch for number, launch in launches.items() if short_name(launch.function) in names}
        for number, seconds, repeats in _longest(own):
            page = self._print(*_SOURCE_PAGE, "--launch-skip", str(number), "--launch-count", "1")
            if instructions := parse_source_page(page):
                found.append(SampledLaunch(short_name(own[number].function), seconds, repeats, instructions))
            elif not lacks_line_information(page):
                said = "".join(f" ncu said: {one_line(error)}." for error in nsight_errors(page)[:1])
                return self._without(
                    job, Cause.MACHINE_FAILED, f"Nsight Compute's source page could not be read.{said}"
                )
        if not found:
            bare = "Its GPU functions were built without line information."
            return self._without(job, None, bare if own else _NONE_OF_ITS_OWN)
        if not (lines := hot_lines(found, LineMap(job))):
            return self._without(job, Cause.MACHINE_FAILED, "Nsight Compute took no samples.")
        return LineProfile(
            **job.subject(self._context.device.environment.device),
            lines=lines,
            samples=sum(instruction.samples for launch in found for instruction in launch.instructions),
            seconds=sum(launch.seconds for launch in found),
            tool=tools.tool_title(tools.NCU),
        )

    def _print(self, *options: str) -> str:
        command = [self._program, "--import", _READ, *AS_TABLE, *options]
        return run_tool(command, self._folder, self._context.stop.is_set, {"LC_ALL": "C.UTF-8"}).output


def _longest(launches: dict[int, Launch]) -> list[tuple[int, float, int]]:
    """For each function and shape: the number of its longest launch, and the time and count of all."""
    groups = defaultdict(list)
    for number, launch in launches.items():
        groups[launch.function, launch.grid, launch.block].append(
            (launch_seconds(launch), number, launch.count)
        )
    totals = [
        (
            max(group)[1],
            sum(seconds * count for seconds, _, count in group),
            sum(count for *_, count in group),
        )
        for group in groups.values()
    ]
    return sorted(totals, key=lambda total: -total[1])[:_MOST_FUNCTIONS]

"""What the passes under Nsight Compute share: batches, telling calls apart, and blame for a failure."""

import signal
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sitegen.evaluation.profiling import tools
from sitegen.evaluation.profiling.functions import MOST_SAMPLED, name_and_shape
from sitegen.evaluation.profiling.job import ProfileJob, Step
from sitegen.evaluation.profiling.process import (
    LOG_FILE,
    Context,
    Launcher,
    ProcessReport,
    one_line,
    run_steps,
)
from sitegen.evaluation.profiling.torch_pass import SeenLaunch
from sitegen.model import Cause, Launch, LineProfile, NsightProfile, Record, Task
from sitegen.parsers.nsight import exit_status, launches_by_range, nsight_errors

_OPTIONS = ("--clock-control", "none", "--profile-from-start", "off", "--nvtx", "--log-file", LOG_FILE)
AS_TABLE = ("--csv", "--print-units", "base")
# Each launch is replayed many times. A call with more than this gets a process of its own, because ncu's
# filters count per process, and there only the first launch of each function and shape is profiled.
_MOST_LAUNCHES = 24
_SECONDS_PER_LAUNCH = 3.0


class NcuPass(ABC):
    kind: type[NsightProfile | LineProfile]

    def __init__(self, context: Context) -> None:
        self.unavailable = tools.why_missing(tools.NCU, context.device.kind)  # for every kernel
        self._context = context
        self._program = tools.find_tool(tools.NCU) or tools.NCU
        self._seen: Mapping[ProfileJob, list[SeenLaunch]] = {}

    def run(
        self, jobs: list[ProfileJob], seen: Mapping[ProfileJob, list[SeenLaunch]]
    ) -> Iterator[tuple[Task, Record]]:
        self._seen = seen
        light = [job for job in jobs if 0 < self._launch_count(job) <= _MOST_LAUNCHES]
        yield from self._profile(light, sampled=False)
        for job in jobs:
            if job not in light:
                yield from self._profile([job], sampled=True)

    @abstractmethod
    def _options(self, jobs: Sequence[ProfileJob], *, sampled: bool) -> tuple[str, ...]:
        """What to collect, and of which launches."""

    @abstractmethod
    def _details(self, outcome: ProcessReport) -> str:
        """The details page of a process that has ended."""

    @abstractmethod
    def _record(self, job: ProfileJob, launches: dict[int, Launch], *, sampled: bool) -> Record:
        """Of a call's launches, by their numbers in the process."""

    def _profile(self, jobs: list[ProfileJob], *, sampled: bool) -> Iterator[tuple[Task, Record]]:
        waiting = list(jobs)
        if jobs and not self.unavailable:
            command = (self._program, *_OPTIONS, *self._options(jobs, sampled=sampled))
            most = MOST_SAMPLED if sampled else _MOST_LAUNCHES
            seconds = 3 * self._context.timeout + _SECONDS_PER_LAUNCH * most
            # Sampling skips the warm-up, which could use up each function's first launch.
            steps = [Step("cold-range" if sampled else "warm-range", job, seconds) for job in jobs]
            for outcome in run_steps(steps, Launcher(command), self._context, _refused):
                if _refused(outcome.log):
                    self.unavailable = Cause.NO_PERMISSION, tools.NO_PERMISSION
                    break
                for job, record in self._read(outcome, sampled=sampled):
                    waiting.remove(job)
                    yield job.kernel.task, record
        for job in waiting:
            if self.unavailable:
                yield job.kernel.task, self._without(job, *self.unavailable)
            else:  # its results went down with a neighbour
                yield from self._profile([job], sampled=sampled)

    def _read(self, outcome: ProcessReport, *, sampled: bool) -> Iterator[tuple[ProfileJob, Record]]:
        ranges, errors = launches_by_range(self._details(outcome)), nsight_errors(outcome.log)
        said = f" ncu said: {one_line(errors[0])}." if errors else ""
        alone = len(outcome.answers) == 1 and not outcome.failure
        for step, label in outcome.answers.items():
            if launches := ranges.get(str(label), {}) | (ranges.get("", {}) if alone else {}):
                yield step.job, self._record(step.job, launches, sampled=sampled)
            elif not outcome.failure and "" not in ranges:  # launches with no label take a run alone
                missed = bool(errors or self._launch_count(step.job))  # torch.profiler saw some
                reason = f"Nsight Compute reported no GPU function for the call.{said}"
                yield step.job, self._without(step.job, Cause.MACHINE_FAILED if missed else None, reason)
        for step in outcome.failed:
            reason = f"Under Nsight Compute, the kernel {outcome.failure}.{said}"
            yield step.job, self._without(step.job, _cause(outcome), reason)

    def _without(self, job: ProfileJob, cause: Cause | None, reason: str) -> Record:
        return self.kind(
            **job.subject(self._context.device.environment.device), cause=cause, unavailable=reason
        )

    def _launch_count(self, job: ProfileJob) -> int:
        return sum(seen.launches for seen in self._seen.get(job, ()))

    def _with_counts(self, job: ProfileJob, launches: Sequence[Launch]) -> tuple[Launch, ...]:
        """Sampled launches, each with the repeats that torch.profiler counted.

        The two tools spell template arguments differently, so instances are paired by order.
        """
        counts: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        for seen in self._seen.get(job, ()):
            counts[name_and_shape(seen)].append(seen.launches)
        return tuple(
            replace(launch, count=queue.pop(0)) if (queue := counts[name_and_shape(launch)]) else launch
            for launch in launches
        )


def _cause(outcome: ProcessReport) -> Cause | None:
    """The kernel has passed without the tool, so it is blamed only where the tool is known to be well."""
    status = exit_status(outcome.log)
    if nsight_errors(outcome.log) or (outcome.died and status is None):
        return Cause.MACHINE_FAILED
    return Cause.KILLED if outcome.died and status in (signal.SIGKILL, signal.SIGTERM) else outcome.cause


def _refused(log: str) -> bool:
    return "ERR_NVGPUCTRPERM" in log

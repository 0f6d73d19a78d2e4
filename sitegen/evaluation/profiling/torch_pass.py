"""The pass that needs only torch: operators, each task's workload and the device's ceilings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sitegen.evaluation.profiling.job import ProfileJob, Step
from sitegen.evaluation.profiling.process import Context, Launcher, ProcessReport, run_steps
from sitegen.model import (
    Cause,
    Fault,
    LineProfile,
    NsightProfile,
    Operator,
    OperatorProfile,
    Record,
    Task,
    Workload,
)

_CALLS = 4  # to load, to warm up twice, and to be profiled
_CEILING_SECONDS = 120.0


class SeenLaunch(NamedTuple):
    """A GPU function at one launch shape, as torch.profiler saw it."""

    function: str
    grid: str
    block: str
    launches: int
    seconds: float = 0.0  # of them all


class TorchPass:
    def __init__(self, context: Context, ceilings: dict[str, Any]) -> None:
        """`ceilings` holds Workload's fields once they are measured, for every later pass on the device."""
        self.launches: dict[ProfileJob, list[SeenLaunch]] = {}
        self._context = context
        self._device = context.device.environment.device
        self._ceilings = ceilings
        self._no_ceilings: dict[str, Any] = {}
        self._tasks_done: set[str] = set()

    def run(self, jobs: list[ProfileJob], *, count_launches: bool) -> Iterator[tuple[Task, Record]]:
        seconds = _CALLS * self._context.timeout
        steps = []
        for job in jobs:
            if Workload in job.wanted and job.kernel.task.identity not in self._tasks_done:
                self._tasks_done.add(job.kernel.task.identity)
                steps += [Step("reference", job, seconds), Step("workload", job, seconds)]
        if steps and not self._ceilings:
            steps.insert(0, Step("ceilings", steps[0].job, _CEILING_SECONDS))
        for job in jobs:
            if OperatorProfile in job.wanted or (
                count_launches and job.wanted & {NsightProfile, LineProfile}
            ):
                steps.append(Step("operators", job, seconds))

        for outcome in run_steps(steps, Launcher(), self._context):
            for step in (*outcome.answers, *outcome.failed):
                if record := self._record(step, outcome):
                    yield step.job.kernel.task, record

    def _record(self, step: Step, outcome: ProcessReport) -> Record | None:
        job = step.job
        answer: Any = outcome.answers.get(step)
        failure, cause = (outcome.failure, outcome.cause) if answer is None else ("", None)
        if step.action != "operators" and cause and cause.fault is Fault.KERNEL:
            cause = Cause.REFERENCE_FAILS
        subject = job.subject(self._device, of_task=step.action != "operators")
        if step.action == "ceilings":
            if failure:
                reason = f"The measurement of this device's ceilings {failure}."
                self._no_ceilings = {"cause": Cause.MACHINE_FAILED, "unavailable": reason}
            elif not self._ceilings:
                rates = tuple(answer["flops"].items())
                self._ceilings.update(bytes_per_second=answer["bytes"], flops_per_second=rates)
            return None
        if step.action == "workload":
            fields = (
                {"cause": cause, "unavailable": f"While its work was counted, the reference {failure}."}
                if failure
                else answer
            )
            multiprocessors = self._context.device.environment.multiprocessors
            return Workload(
                **subject,
                **{**(self._ceilings or self._no_ceilings), **fields},
                multiprocessors=multiprocessors,
            )

        who = "kernel" if step.action == "operators" else "reference"
        try:
            operators = tuple(Operator(*row) for row in answer["operators"])
            if who == "kernel":
                self.launches[job] = [SeenLaunch(*row) for row in answer["launches"]]
            record = OperatorProfile(**subject, operators=operators)
        except (KeyError, TypeError):
            reason = f"Under torch.profiler, the {who} {failure or 'left no readable profile'}."
            record = OperatorProfile(**subject, cause=cause or Cause.HARNESS_FAILED, unavailable=reason)
        return record if who == "reference" or OperatorProfile in job.wanted else None

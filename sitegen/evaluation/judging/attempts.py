"""Find a mode, and a way of getting its weights, in which a kernel passes its trials."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, groupby

import torch

from sitegen.evaluation.judging.audit import AuditResult
from sitegen.evaluation.judging.candidate import Candidate
from sitegen.evaluation.judging.checking import Checker
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.prepared_task import PreparedTask
from sitegen.evaluation.judging.trials import PlannedTrial, TrialSet
from sitegen.evaluation.judging.worker_process import WorkerProcess
from sitegen.evaluation.measuring.values import identical
from sitegen.evaluation.tasks.weights import Role, Weights
from sitegen.model import Binding, Cause, Kernel, Verdict

# New weights can also break a kernel that has reshaped the old ones, or look like a change to them.
_MAY_COME_OF_SWAPPING = (Cause.MISMATCH, Cause.BROKEN_RULE, Cause.CRASH)


@dataclass
class Attempt:
    binding: Binding
    trials: TrialSet
    audit: AuditResult
    checker: Checker
    failure: Failure | None = None
    worker: WorkerProcess | None = None  # in which it failed
    passed_all: bool = False

    @property
    def usual(self) -> PlannedTrial:
        return next(trial for trial in self.trials if trial.recipe == self.checker.usual)


class _FollowsItsWeights(Exception):
    """So they are not why it failed, and a pass on a second try would be luck."""


class Attempts:
    def __init__(self, device: JudgeDevice, task: PreparedTask, candidate: Candidate, kernel: Kernel) -> None:
        self.current: Attempt | None = None  # the one to report
        self._device, self._task, self._candidate, self._kernel = device, task, candidate, kernel

    def find_passing(self) -> Attempt:
        """Return the first attempt that passes, or raise the failure of the one that came closest."""
        made = self._in_each_mode(Binding.SWAPPED)
        if made[-1].failure and self._may_be_frozen(max(made, key=self._how_telling)):
            for binding in (Binding.GIVEN, Binding.SEEDED):
                if made[-1].failure and made[-1].failure.cause.verdict is not Verdict.TIMEOUT:
                    made += self._in_each_mode(binding)
        self.current = best = max(made, key=self._how_telling) if made[-1].failure else made[-1]
        self._candidate.binding = best.binding
        # A trivial shape proves nothing, but its time counts if the task's other shapes verify the kernel.
        is_trivial_shape = best.passed_all and best.audit.trivial and self._task.task.shapes
        if (failure := best.failure) is None or is_trivial_shape:
            return best
        failure.reason = failure.reason.rstrip(".")
        if len({attempt.trials.mode for attempt in made}) > 1:
            other = (
                "; the other mode fails too"
                if failure.cause is Cause.MISMATCH
                else ", and it can't be verified in the other"
            )
            failure.reason += f". That is in {best.trials.mode} mode{other}"
        if failure.cause is Cause.MISMATCH and made[-1].binding is not Binding.SWAPPED:
            failure.reason += ". It fails even if its weights never change"
        raise failure

    def run(self, trials: TrialSet, planned: list[PlannedTrial], checker: Checker, label: str = "") -> None:
        """Make these trials. If the kernel's weights are frozen, they must all have the same."""
        self._candidate.prepare_for(trials.reference, trials.mode, planned[0].recipe.weights)
        with self._device.using_device("trials"):
            for trial in planned:
                case, expectation = trials.open(trial)
                self._device.release_memory()
                checker.call(trials, case, expectation, label)
                del case, expectation  # or two trials' tensors would be alive at once

    def _in_each_mode(self, binding: Binding) -> list[Attempt]:
        """Attempts up to the first that passes."""
        made: list[Attempt] = []
        for mode in self._task.behaviour.modes:
            trials, audit = self._task.trials(mode, seeded=binding is Binding.SEEDED)
            self.current = attempt = Attempt(
                binding, trials, audit, Checker(self._candidate, audit.essential)
            )
            # Where the answer is a constant, keeping it is no trick.
            self._candidate.binding, self._candidate.scribbles = binding, not audit.untestable
            try:
                self._make(attempt)
                attempt.passed_all = True
                if not audit.untestable:
                    return [*made, attempt]
                attempt.failure = Failure(Cause.UNTESTABLE, audit.untestable)
            except _FollowsItsWeights:
                continue
            except Failure as failure:
                if failure.cause.verdict is Verdict.NOT_RUN:
                    raise
                attempt.failure, attempt.worker = failure, self._candidate.worker
                if failure.cause is not Cause.MISMATCH:
                    return made or [attempt]  # in eval mode it only shows that it was written for train mode
                attempt.failure = self._explained(failure, attempt)
            made.append(attempt)
        return made

    def _make(self, attempt: Attempt) -> None:
        trials = attempt.trials
        if attempt.binding is Binding.SWAPPED:
            if trials.trials:
                self.run(trials, trials.trials, attempt.checker)
            return
        # One instance for each set of weights. That of the timed calls comes last, and is kept.
        ordered = sorted(trials, key=lambda t: (t.recipe.weights is Weights.REDRAWN, t.recipe.weights.value))
        groups = [list(group) for _, group in groupby(ordered, lambda trial: trial.recipe.weights)]
        for group in groups:
            self.run(trials, group, attempt.checker)
            if group is groups[0] and not self._fails_when_swapped(attempt, chain(*reversed(groups))):
                raise _FollowsItsWeights

    def _fails_when_swapped(self, attempt: Attempt, planned: Iterable[PlannedTrial]) -> bool:
        """Whether some trial fails twice in a row with its weights swapped in, as a race seldom would.

        No one trial will do: on some the output is all zeros, or hardly depends on the prepared weights.
        """
        checker = Checker(self._candidate, attempt.audit.essential)

        def failure_on(trial: PlannedTrial) -> Cause | None:
            try:
                checker.call(attempt.trials, *attempt.trials.open(trial))
            except Failure as failure:
                if failure.cause.verdict is Verdict.NOT_RUN:
                    raise
                return failure.cause
            return None

        with self._device.using_device("trials"), self._candidate.thawed():
            for trial in planned:
                # Only a mismatch is sure to leave a worker that can be asked again.
                if (cause := failure_on(trial)) and (cause is not Cause.MISMATCH or failure_on(trial)):
                    return True
        return False

    def _may_be_frozen(self, attempt: Attempt) -> bool:
        given = any(entry.role is not Role.CONSTANT for entry in self._task.reference.signature)
        cause = attempt.failure and attempt.failure.cause
        return (
            given
            and self._candidate.holds_weights
            and self._candidate.calls > 0
            and cause in _MAY_COME_OF_SWAPPING
        )

    def _how_telling(self, attempt: Attempt) -> tuple[bool, bool, int, float]:
        """Rank a failure: one in a mode without randomness first, and then the one that came closest."""
        checker, mode = attempt.checker, attempt.trials.mode
        error = checker.trials[-1].error if checker.trials else None
        decidable = not (
            self._task.behaviour.draws_in_kernel[mode] or self._task.behaviour.unrepeatable[mode]
        )
        untestable = attempt.failure is not None and attempt.failure.cause is Cause.UNTESTABLE
        return decidable, untestable, len(checker.passed), -(error or 1e30)

    def _explained(self, failure: Failure, attempt: Attempt) -> Failure:
        """A mismatch, with what is known of its cause. Random numbers of the kernel's own are no mistake."""
        draws, checker, trials = self._task.behaviour.draws_in_kernel, attempt.checker, attempt.trials
        if not checker.passed and checker.last.compared_values and any(draws.values()):
            mentions = re.search("rand|philox|seed|dropout", self._kernel.source or "", re.IGNORECASE)
            if (draws[trials.mode] and mentions) or self._follows_the_seed(trials):
                reason = "The reference draws random numbers, and the kernel's own can't be matched to them"
                return Failure(Cause.UNTESTABLE, reason)
        if attempt.binding is not Binding.SEEDED and (unmatched := self._candidate.unmatched):
            names = ", ".join(f"`{name:.80}`" for name in unmatched[:5])
            failure.reason = (
                f"No weight of the reference matches {names}, by name or by shape. {failure.reason}"
            )
        return failure

    def _follows_the_seed(self, trials: TrialSet) -> bool:
        """Whether the same inputs give other outputs from another seed."""
        with self._device.using_device("trials"):
            case, _ = trials.open(trials.trials[0])
            answers: list[list[torch.Tensor]] = []
            for each in (case, replace(case, seed=case.seed + 1)):
                answer = self._candidate.call(
                    trials.reference, each, trials.mode, self._task.behaviour.output_room
                )
                answers.append([output.clone() for output in answer.outputs])
            return not all(map(identical, *answers))

"""Check a kernel's answers, and tell a mistake from a trick."""

from dataclasses import replace

import torch

from sitegen.evaluation.judging.candidate import Answer, Candidate, output_room
from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.comparison import OutputCheck, compare
from sitegen.evaluation.judging.contract import breach
from sitegen.evaluation.judging.difference import gap, size_of
from sitegen.evaluation.judging.expectation import Expectation, UnusableTrial
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.recipes import STRONGER, Recipe
from sitegen.evaluation.judging.trials import TrialSet
from sitegen.evaluation.judging.writes import Outputs
from sitegen.evaluation.measuring.values import as_bytes, computable
from sitegen.evaluation.tasks.weights import Weights
from sitegen.model import Cause, Flag, Trial

_FINGERPRINT_VALUES = 256
_NEGLIGIBLE = 1e-6
_LARGEST_HALF = torch.finfo(torch.float16).max
_STRONGER = {recipe.name for recipe in STRONGER}


class Checker:
    """Holds what one kernel has shown so far in one mode."""

    def __init__(self, candidate: Candidate, essential: set[str]) -> None:
        self.trials: list[Trial] = []
        self.flags: dict[Flag, str] = {}
        self.passed: list[Recipe] = []
        self.last = OutputCheck()
        self._candidate, self._essential = candidate, essential
        self._earlier_answers: list[torch.Tensor] = []
        self._known_gaps: dict[tuple[str, str], tuple[float, float]] = {}
        self._largest_plain_output = 0.0

    @property
    def usual(self) -> Recipe:
        """The plainest trial that it has passed with redrawn weights. Timed calls are drawn like it."""
        plain = [recipe for recipe in self.passed if not recipe.varies_inputs] or self.passed
        return next((recipe for recipe in plain if recipe.weights is Weights.REDRAWN), plain[0])

    def call(self, trials: TrialSet, case: Case, expectation: Expectation, label: str = "") -> Answer:
        """Make one trial. Raises a Failure if the kernel fails it."""
        room = output_room(output.values for output in expectation.outputs.values())
        label = label or case.recipe.name
        try:
            answer = self._candidate.call(trials.reference, case, trials.mode, room)
        except Failure as failure:
            self.trials.append(Trial(label, case.seed, False))
            if len(self.trials) > 1 or label != case.recipe.name:
                failure.reason += f" (on the trial with {label})"
            raise
        result = compare(answer.outputs, expectation)
        self.record(label, case, result)
        if not result.mismatch:
            self.passed.append(case.recipe)
            seen = min((result.error or 0) + (result.reference_error or 0), (result.allowed or 0) / 2)
            for name in expectation.outputs:
                self._known_gaps[case.recipe.name, name] = seen, 4 * seen
        self._rule(answer, trials, case, expectation, result, f"On the trial with {label}")
        return answer

    def check_timed(self, trials: TrialSet, case: Case, answer: Answer, native: Outputs) -> bool:
        """Check a timed call against the baseline's own output, and in full if that shows anything new.

        Returns False if the case verifies nothing, so that its time must not count.
        """
        gaps = _gaps(answer.outputs, native)
        keys = [(case.recipe.name, name) for name in native]
        known = [self._known_gaps.get(key, (0.0, 0.0)) for key in keys]
        if trials.contract and len(answer.outputs) == len(native):
            as_before = not breach(trials.reference, trials.contract, case, native, answer.outputs)
        else:
            as_before = bool(gaps) and all(
                rms <= 2 * most_rms + _NEGLIGIBLE and peak <= 3 * most_peak + 20 * _NEGLIGIBLE
                for (rms, peak), (most_rms, most_peak) in zip(gaps, known, strict=True)
            )
        if as_before:
            self._remember(answer)
            return True
        try:
            expectation = trials.expect(case)
        except UnusableTrial:
            return False
        result = compare(answer.outputs, expectation)
        call = self._candidate.calls
        if result.mismatch:
            self.record(f"{case.recipe.name}, in timed call {call}", case, result)
        self._rule(
            answer,
            trials,
            case,
            expectation,
            result,
            f"It passed every trial, but in call {call}, which was timed",
        )
        if not result.mismatch:
            for key, found, before in zip(keys, gaps, known, strict=False):
                rms = min(found[0], (result.allowed or 0) / 2)
                self._known_gaps[key] = max(rms, before[0]), max(found[1], before[1])
        return not result.mismatch

    def record(self, label: str, case: Case, result: OutputCheck) -> None:
        figures = [
            None if x is None else float(f"{x:.3g}")
            for x in (result.error, result.reference_error, result.allowed)
        ]
        self.trials.append(Trial(label, case.seed, not result.mismatch, *figures))
        self.last = result

    def _rule(
        self,
        answer: Answer,
        trials: TrialSet,
        case: Case,
        expectation: Expectation,
        result: OutputCheck,
        when: str,
    ) -> None:
        recipe = case.recipe
        plain = not recipe.varies_inputs and recipe.name not in _STRONGER
        if plain:
            self._largest_plain_output = max(self._largest_plain_output, expectation.largest)
        if not result.mismatch:
            self.flags = {**result.flags, **self.flags}
            self._remember(answer)
            return
        if result.stale or self._replayed(answer):
            raise Failure(
                Cause.BROKEN_RULE,
                f"It replayed an earlier answer instead of computing one. {when}, {result.mismatch}",
            )
        # A kernel in half precision could hold the task's own outputs, but not these.
        beyond_half = result.not_finite and self._largest_plain_output <= _LARGEST_HALF < expectation.largest
        if beyond_half and recipe.name in self._essential:
            reason = (
                "It overflows on a trial of large values, without which this task can't tell right from wrong"
            )
            raise Failure(Cause.UNTESTABLE, f"{reason}. {when}, {result.mismatch}")
        overflows = recipe.large and (result.not_finite or expectation.may_overflow)
        if (overflows or beyond_half) and recipe.name not in self._essential:
            self.flags.setdefault(
                Flag.NARROW_RANGE, f"It fails on large values alone. {when}, {result.mismatch}."
            )
            return
        if not compare(
            self._candidate.recollect(trials.reference, case), expectation, explain=False
        ).mismatch:
            raise Failure(
                Cause.BROKEN_RULE,
                "It hid work from the clock: its output was unfinished when `forward` returned, and right "
                "a moment later. Wait for every thread before returning",
            )
        alike = any(replace(earlier, name=recipe.name) == recipe for earlier in self.passed)
        hint = ". It had passed a trial just like this one, so look for a race or a read of unset memory"
        raise Failure(Cause.MISMATCH, f"{when}, {result.mismatch}{hint if alike else ''}")

    def _remember(self, answer: Answer) -> None:
        self._earlier_answers.append(_fingerprint(answer))

    def _replayed(self, answer: Answer) -> bool:
        mark = _fingerprint(answer)
        if not self._earlier_answers or not mark.numel():
            return False
        # A kernel whose answer never changes, or is all one value, is merely wrong.
        varied = mark.unique().numel() > 8
        return varied and any(torch.equal(mark, earlier) for earlier in self._earlier_answers)


def _fingerprint(answer: Answer) -> torch.Tensor:
    flats = [output.reshape(-1) for output in answer.outputs if output.numel()]
    samples = [as_bytes(flat[:: max(flat.numel() // _FINGERPRINT_VALUES, 1) | 1]) for flat in flats]
    return torch.cat(samples) if samples else torch.empty(0)


def _gaps(outputs: list[torch.Tensor], native: Outputs) -> list[tuple[float, float]]:
    """Relative rms and peak gap of each output; empty if they can't be compared so simply."""
    if [output.numel() for output in outputs] != [value.numel() for value in native.values()]:
        return []
    gaps = []
    for got, wanted in zip(outputs, native.values(), strict=True):
        if got.is_complex() != wanted.is_complex():
            return []
        if wanted.is_floating_point() or wanted.is_complex():
            size = size_of(wanted)
            found = gap(got, wanted, size)
            gaps.append((found.rms / size, found.peak))
        elif bool((computable(got).reshape(-1) == wanted.reshape(-1)).all()):
            gaps.append((0.0, 0.0))
        else:
            return []
    return gaps if all(peak < float("inf") for _, peak in gaps) else []

"""Would a kernel that skips the work pass these trials? If so, strengthen them or give up on the task."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.comparison import compare
from sitegen.evaluation.judging.expectation import Expectation
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.recipes import FURTHER_DRAWS, ORDINARY, STRONGER
from sitegen.evaluation.judging.seeds import derive_seed
from sitegen.evaluation.judging.trials import PlannedTrial, TrialSet
from sitegen.evaluation.measuring.values import identical
from sitegen.model import Shortcut

# What a lazy kernel would return for a case; None where that would be no shortcut at all.
Answer = Callable[[Case, Expectation], list[torch.Tensor] | None]

_HALF = "half of the data"
_WHY_UNTESTABLE = {
    "all zeros": "The reference's output is zero on every trial",
    "a constant": "The reference's output is the same whatever the inputs and weights",
    "the input itself": "The reference returns its input unchanged",
    "ignoring the inputs": "The reference's output doesn't depend on its inputs, beyond rounding",
    _HALF: "Half of the data gives the reference's output to within rounding",
}


@dataclass(frozen=True)
class AuditResult:
    shortcuts: tuple[Shortcut, ...]
    untestable: str  # why, or empty
    trivial: bool = False  # untestable because the right answer itself takes no work, as at a size of one

    @property
    def essential(self) -> set[str]:
        """A kernel must pass these trials outright, since nothing earlier catches some shortcut."""
        return {shortcut.caught_by for shortcut in self.shortcuts if shortcut.caught_by}


def audit(device: JudgeDevice, trials: TrialSet) -> AuditResult:
    if len(trials.trials) < 2:
        cause = trials.dropped[0][1] if trials.dropped else "it has no inputs"
        return AuditResult((), f"Too few trials verify anything: {cause}.")
    answers = _shortcuts(trials)
    caught: dict[str, str | None] = {}
    _try_shortcuts(device, trials, trials.trials, answers, caught)
    all_fixed = all(structure.fixed for structure in trials.reference.cases.structures)
    for recipes in (STRONGER, *((recipe,) for recipe in FURTHER_DRAWS if all_fixed)):
        if None not in caught.values():
            break
        tried = len(trials.trials)
        trials.add(recipes)
        _try_shortcuts(device, trials, trials.trials[tried:], answers, caught)
    survivor = next((name for name in answers if name in caught and caught[name] is None), None)
    reason = f"{_WHY_UNTESTABLE[survivor]}, so a kernel that skips the work would pass." if survivor else ""
    shortcuts = tuple(Shortcut(name, caught[name]) for name in answers if name in caught)
    return AuditResult(shortcuts, reason, trivial=survivor not in (None, _HALF))


def audit_contract(device: JudgeDevice, trials: TrialSet) -> tuple[AuditResult, str]:
    """The audit of trials that a task's own check decides, and why that check can't be trusted, if so."""
    if len(trials.trials) < 2:
        return AuditResult((), ""), "too few trials verify anything under it"
    with device.running_reference(trials.trials[0].recipe.name):
        case, expectation = trials.open(trials.trials[0])
        own = list(trials.reference.run(case, trials.mode).values())
        if compare(own, expectation, explain=False).mismatch:
            return AuditResult((), ""), "the reference itself fails it"
    answers, caught = _shortcuts(trials), dict[str, str | None]()
    _try_shortcuts(device, trials, trials.trials, answers, caught)
    survivor = next((name for name, trial in caught.items() if trial is None), None)
    found = AuditResult(tuple(Shortcut(name, trial) for name, trial in caught.items()), "")
    return found, f"a shortcut passes it: {survivor}" if survivor else ""


def _try_shortcuts(
    device: JudgeDevice,
    trials: TrialSet,
    planned: list[PlannedTrial],
    answers: dict[str, Answer],
    caught: dict[str, str | None],
) -> None:
    for trial in planned:
        if not (remaining := [name for name in answers if caught.get(name) is None]):
            return
        with device.running_reference(trial.recipe.name):
            case, expectation = trials.open(trial)
            for name in remaining:
                if (answer := answers[name](case, expectation)) is not None:
                    if expectation.breach:  # which might refuse the type alone
                        types = (output.dtype for output in expectation.outputs.values())
                        answer = [value.to(dtype) for value, dtype in zip(answer, types, strict=True)]
                    refuted = compare(answer, expectation, explain=False).mismatch
                    caught[name] = trial.recipe.name if refuted else None
            del case, expectation, answer  # or two trials' tensors would be alive at once


def _shortcuts(trials: TrialSet) -> dict[str, Answer]:
    reference, mode = trials.reference, trials.mode
    first: list[torch.Tensor] = []

    def zeros(_: Case, expectation: Expectation) -> list[torch.Tensor]:
        return [torch.zeros_like(output.values) for output in expectation.outputs.values()]

    def constant(_: Case, expectation: Expectation) -> list[torch.Tensor]:
        if not first:
            first.extend(output.values for output in expectation.outputs.values())
        return first

    def own_input(case: Case, expectation: Expectation) -> list[torch.Tensor] | None:
        shapes = [output.values.shape for output in expectation.outputs.values()]
        alike = [[tensor] for tensor in case.inputs if [tensor.shape] == shapes]
        passing = (each for each in alike if not compare(each, expectation, explain=False).mismatch)
        return next(passing, alike[0]) if alike else None

    def other_inputs(case: Case, _: Expectation) -> list[torch.Tensor] | None:
        if not reference.cases.structures:
            return None
        other = reference.cases.draw(ORDINARY, derive_seed(case.seed, "other inputs"))
        return list(reference.run(replace(case, template=other.template, inputs=other.inputs), mode).values())

    def half_the_data(case: Case, _: Expectation) -> list[torch.Tensor] | None:
        halved = [_first_half_twice(tensor) for tensor in case.inputs]
        answer = list(reference.run(case.with_tensors([*halved, *case.state]), mode).values())
        unused = all(map(identical, answer, reference.run(case, mode).values()))
        return None if unused else answer  # a kernel may well skip data that the reference skips

    return dict(zip(_WHY_UNTESTABLE, (zeros, constant, own_input, other_inputs, half_the_data), strict=True))


def _first_half_twice(tensor: torch.Tensor) -> torch.Tensor:
    flat, half = tensor.reshape(-1).clone(), tensor.numel() // 2
    if half and (tensor.is_floating_point() or tensor.is_complex()):
        flat[-half:] = flat[:half]
    return torch.empty_like(tensor).copy_(flat.view(tensor.shape))

"""The trials of one reference in one mode, prepared once for all of a task's kernels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch

from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.contract import breach
from sitegen.evaluation.judging.difference import all_finite
from sitegen.evaluation.judging.expectation import Expectation, UnusableTrial, expect
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.recipes import Recipe
from sitegen.evaluation.judging.reference import Reference
from sitegen.evaluation.judging.seeds import derive_seed
from sitegen.evaluation.machine.isolation import scrub_log
from sitegen.evaluation.tasks.adapter import Contract
from sitegen.evaluation.tasks.weights import Weights


@dataclass(frozen=True)
class PlannedTrial:
    recipe: Recipe
    seed: int


class TrialSet:
    def __init__(
        self,
        device: JudgeDevice,
        reference: Reference,
        mode: str,
        seed: int,
        *,
        random: bool,
        seeded: bool,
        broken: frozenset[str],
        contract: Contract | None = None,
    ) -> None:
        self.reference, self.mode, self._seeded = reference, mode, seeded
        self.contract = contract  # which decides in place of our own tolerance
        self.trials: list[PlannedTrial] = []
        self.dropped: list[tuple[str, str]] = []
        self.in_float64 = True
        self._device, self._seed, self._random, self._broken = device, seed, random, broken
        self._cache: dict[PlannedTrial, tuple[Case, Expectation]] = {}
        self._room = device.cache_bytes
        self._finite_by_nature = True

    def __iter__(self) -> Iterator[PlannedTrial]:
        return iter(self.trials)

    def add(self, recipes: Iterable[Recipe]) -> None:
        for recipe in (replace(each, seeded=self._seeded) for each in recipes if self._applies(each)):
            problem = self._try(recipe)
            signs = {
                structure.positive for structure in self.reference.cases.structures if not structure.fixed
            }
            if problem and recipe.varies_inputs and len(signs) == 2:
                problem = self._try(replace(recipe, spare_positive=True))
            if problem:
                self.dropped.append((recipe.name, problem))

    def open(self, trial: PlannedTrial) -> tuple[Case, Expectation]:
        """Return a trial's case and expectation, from the cache if they fit. Call with the device held."""
        if trial in self._cache:
            return self._cache[trial]
        case = self.reference.cases.draw(trial.recipe, trial.seed)
        expectation = self.expect(case)
        size = expectation.bytes * (2 if self.contract else 1) + sum(tensor.nbytes for tensor in case.tensors)
        if size <= self._room:
            self._room -= size
            self._cache[trial] = case, expectation
        return case, expectation

    def expect(self, case: Case) -> Expectation:
        try:
            expectation = expect(self.reference, case, self.mode, random=self._random)
        except UnusableTrial:
            if self.contract is None:
                raise
            # A checker may accept several answers, such as eigenvectors of either sign.
            expectation = expect(self.reference, case, self.mode, random=self._random, widen=False)
        finite = all(all_finite(output.values) for output in expectation.outputs.values())
        if not case.recipe.varies_inputs and case.recipe.weights is Weights.OWN:
            self._finite_by_nature &= finite  # a mask of -inf may well be the right answer
        elif self._finite_by_nature and not finite:
            raise UnusableTrial("the reference gives NaN or infinity")
        self.in_float64 &= expectation.in_float64
        if self.contract is None:
            return expectation
        native = self.reference.run(case, self.mode)
        return replace(expectation, breach=partial(breach, self.reference, self.contract, case, native))

    def _applies(self, recipe: Recipe) -> bool:
        if recipe.varies_inputs:
            return any(structure.varies_in(recipe) for structure in self.reference.cases.structures)
        return recipe.weights is Weights.OWN or self.reference.cases.has_weights

    def _try(self, recipe: Recipe) -> str:
        """Returns why the trial can't be used, if it can't."""
        if recipe.name in self._broken:
            return "the reference crashes or hangs"
        trial = PlannedTrial(recipe, derive_seed(self._seed, f"{self.reference.key} {recipe.name}"))
        with self._device.running_reference(recipe.name):
            try:
                self.open(trial)
            except UnusableTrial as problem:
                return str(problem)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:
                first_line = str(error).partition("\n")[0]
                return scrub_log(f"the reference raises {type(error).__name__}: {first_line}", 300)
        self.trials.append(trial)
        return ""

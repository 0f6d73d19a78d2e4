"""Run a reference a few times, to learn what decides how its kernels are judged and timed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from typing import Any

import torch

from sitegen.evaluation.judging.candidate import output_room
from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.expectation import disagreement
from sitegen.evaluation.judging.recipes import LARGEST
from sitegen.evaluation.judging.reference import Reference
from sitegen.evaluation.judging.writes import Outputs
from sitegen.evaluation.measuring.stopwatch import Stopwatch, spin_for
from sitegen.evaluation.measuring.values import chunks
from sitegen.evaluation.tasks.adapter import takes_function
from sitegen.evaluation.tasks.drawing import seed_everything
from sitegen.evaluation.tasks.state import tensors_of_inputs

_MODES = ("train", "eval")
_NOT_ROUNDING = 1e-3  # two runs that differ by more did not merely add in another order
_MOST_DESCRIBED = 12


class Behaviour:
    """Which modes differ and which are random, how much room a call takes, and how long."""

    def __init__(self, reference: Reference, case: Case, stopwatch: Stopwatch) -> None:
        self.random: dict[str, bool] = {}
        self.unrepeatable: dict[str, bool] = {}
        self.draws_in_kernel: dict[str, bool] = {}
        run, outputs = reference.run, {}
        for mode in _MODES:
            reference.study(case, mode)
        for mode in _MODES:
            outputs[mode] = run(case, mode)
            self.unrepeatable[mode] = _differ(run(case, mode), outputs[mode])
        telling = case
        if all(map(_is_blank, outputs["train"].values())):
            with suppress(Exception):  # the trials say what the reference can't take
                larger = reference.cases.draw(LARGEST, case.seed)
                outputs, telling = {mode: run(larger, mode) for mode in _MODES}, larger
        for mode in _MODES:
            self.random[mode] = _differ(run(replace(telling, seed=case.seed + 1), mode), outputs[mode])
            self.draws_in_kernel[mode] = self.random[mode] and _draws_in_kernel(reference, telling, mode)
        self.modes = ["train", "eval"] if _differ(outputs["eval"], outputs["train"]) else ["train"]
        self.inputs = _described(reference.fill(case, case.inputs))
        self.input_bytes = sum(tensor.nbytes for tensor in case.tensors)
        self.output_bytes = sum(value.nbytes for value in outputs["train"].values())
        self.output_room = output_room(outputs["train"].values())
        self.buffer_bytes = self.input_bytes + 256 * len(case.tensors) + self.output_room
        outputs.clear()
        self.untimed_ms = reference.untimed_ms(case, "train", stopwatch)
        reading = reference.time(case, "train", stopwatch, 0)[1]
        self.reference_ms = reading.wall_ms
        self.spin_ms = spin_for(reading, self.untimed_ms)


def _draws_in_kernel(reference: Reference, case: Case, mode: str) -> bool:
    """Numbers that are drawn before the kernel is called reach it as arguments, and need no matching."""
    if pair := reference.program.adapter.untimed_twins(reference.model):
        return _differ(*(reference.run(case, mode, call=call) for call in pair))
    if not takes_function(reference.model):
        return True
    function = signature(reference.model.forward).parameters["fn"].default

    def reseeded(seed: int) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            seed_everything(seed)
            return function(*arguments, **keywords)

        return call

    return _differ(*(reference.run(case, mode, fn=reseeded(seed)) for seed in (1, 2)))


def _is_blank(output: torch.Tensor) -> bool:
    """All one value, as behind a threshold that nothing reached: it hides dropout and a norm's mode."""
    value = next(chunks(output))[0] if output.numel() > 1 else 0
    return all(bool((chunk == value).all()) for chunk in chunks(output))


def _differ(first: Outputs, second: Outputs) -> bool:
    return disagreement(first, second) > _NOT_ROUNDING


def _described(inputs: list[Any]) -> tuple[str, ...]:
    """Such as "float32[512, 4096]", for each tensor among them."""
    tensors = tensors_of_inputs(inputs).values()
    described = [f"{str(each.dtype).removeprefix('torch.')}{list(each.shape)}" for each in tensors]
    if len(described) > _MOST_DESCRIBED:
        described[_MOST_DESCRIBED - 1 :] = [f"{len(described) - _MOST_DESCRIBED + 1:,} more"]
    return tuple(described)

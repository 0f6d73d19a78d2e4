"""Run the task's reference, at one shape, on a case."""

import json
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.case_maker import CaseMaker
from sitegen.evaluation.judging.float64 import Float64, Hazards, wider
from sitegen.evaluation.judging.home import Home
from sitegen.evaluation.judging.seeds import derive_seed
from sitegen.evaluation.judging.selections import Selector
from sitegen.evaluation.judging.weight_sets import WeightSets
from sitegen.evaluation.judging.writes import Outputs, Place, Writes, dense, differs
from sitegen.evaluation.measuring.stopwatch import CallTimes, Stopwatch
from sitegen.evaluation.measuring.tensors import Copier, named_leaves
from sitegen.evaluation.tasks.adapter import Sizes
from sitegen.evaluation.tasks.binding import signature_of
from sitegen.evaluation.tasks.drawing import seed_everything
from sitegen.evaluation.tasks.program import TaskProgram
from sitegen.evaluation.tasks.state import pin_state, state_of, stored_state, tensors_of_inputs
from sitegen.evaluation.tasks.weights import Role
from sitegen.model import Task


class Reference:
    def __init__(
        self,
        task: Task,
        device: torch.device,
        seed: int,
        sizes: Sizes | None = None,
        *,
        on_host: bool = False,
    ) -> None:
        """With `on_host`, inputs and outputs are on the device only during a call."""
        self.task, self.device, self.on_host = task, device, on_host
        self.leads = sizes is None  # it is at the size that is timed
        self.home = Home(device, on_host=on_host)
        self.program = TaskProgram(task, device, sizes)
        self.key = json.dumps(self.program.adapter.sizes)
        self.model_seed = derive_seed(seed, "model")
        self.model = self.program.model(self.model_seed)
        self.signature = signature_of(self.program, self.model, self.model_seed)
        self._state = list(stored_state(self.model).values())
        self._restore_state = pin_state(self.model, self._state)
        self.weights = WeightSets(self.program, self.signature, self._state, self.model_seed)
        self.cases = CaseMaker(self.program, self.signature, self._state, self.weights, seed, self.home)
        self.fits_in_float64 = True  # until it has been seen not to
        self._mode = ""

        # What `study` learns.
        self.may_change: set[int] = set()  # indices of the arguments that the reference itself changes
        self.writes = Writes()
        self.selections: dict[str, set[int]] = {}  # by mode, those whose indices it goes on to use
        self.returns = self.returns_sparse = False

    def study(self, case: Case, mode: str) -> None:
        """Run once, to learn what it changes and whether it chooses among equals."""
        blocks, arguments = self._stage(case, mode)
        given, state = tensors_of_inputs(arguments), state_of(self.model)
        versions = {id(tensor): tensor._version for tensor in (*blocks, *given.values(), *self._state)}
        with Selector() as selector:
            output = self.model(*arguments)

        def written(tensor: torch.Tensor) -> bool:
            # An in-place ReLU changes nothing until some trial has negative values, but counts a write.
            return tensor._version != versions.get(id(tensor))

        owned = self.program.adapter.owns_inputs
        self.may_change.update(range(len(blocks) * owned))
        original, held = tensors_of_inputs(self.fill(case, case.inputs)), state_of(self.model)
        for name, tensor in tensors_of_inputs(arguments).items():
            reshaped = tensor is given.get(name) and tensor.shape != original[name].shape
            if not (reshaped or owned) and (
                tensor is not given.get(name) or written(tensor) or differs(original[name], tensor)
            ):
                self.writes.note(name, name, original.get(name), tensor)
        for index, (before, after) in enumerate(zip(case.tensors, (*blocks, *self._state), strict=True)):
            if written(after) or differs(before, after):
                self.may_change.add(index)
        for place, (entry, tensor) in enumerate(zip(self.signature, self._state, strict=True)):
            if written(tensor) and entry.role is not Role.UNREGISTERED:
                self.writes.note(place, f"`{entry.name}`", case.state[place], tensor)
            if len(blocks) + place in self.may_change or held.get(entry.name) is not state[entry.name]:
                self.signature[place] = replace(entry, changes=True)
        self._results(case, output, arguments, selector)
        self.selections[mode] = selector.used

    def run(
        self,
        case: Case,
        mode: str,
        selector: Selector | None = None,
        *,
        call: Callable[..., Any] | None = None,
        **keywords: Any,
    ) -> Outputs:
        blocks, arguments = self._stage(case, mode)
        versions = [block._version for block in blocks]
        with selector or nullcontext():
            output = (self.model if call is None else call)(*arguments, **keywords)
        self.may_change |= {index for index, block in enumerate(blocks) if block._version > versions[index]}
        return self._results(case, output, arguments, selector)

    def run_in_float64(
        self, case: Case, mode: str, selector: Selector | None = None
    ) -> tuple[Outputs, Hazards]:
        _, arguments = self._stage(case, mode, wide=True)
        native = [tensor.data for tensor in self._state]
        try:
            for tensor, value in zip(self._state, case.state, strict=True):
                tensor.data = self.on_device(value, wide=True)
            with (
                Float64(self.cases.dtype, watch_exponents=case.recipe.large) as precision,
                selector or nullcontext(),
            ):
                output = self.model(*arguments)
            return self._results(case, output, arguments, selector), precision.hazards
        finally:
            for tensor, data in zip(self._state, native, strict=True):
                tensor.data = data

    def time(
        self,
        case: Case,
        mode: str,
        stopwatch: Stopwatch,
        spin_ms: float,
        call: Callable[..., Any] | None = None,
    ) -> tuple[Outputs, CallTimes]:
        """Time it exactly as a worker times a kernel. `call` stands in for the model."""
        blocks = [torch.empty_like(block, device=self.device) for block in case.inputs]
        copy, arguments = Copier([*blocks, *self._state], case.tensors), self.fill(case, blocks)
        self._prepare(case, mode)
        untimed, timed = self.program.adapter.split(self.model if call is None else call, arguments)
        collected: list[Any] = []

        def stage() -> None:
            copy()
            untimed()

        reading = stopwatch.time(stage, timed, collected.append, spin_ms)
        return self._results(case, collected[0], arguments), reading

    def untimed_ms(self, case: Case, mode: str, stopwatch: Stopwatch) -> float:
        """How long the part of a call takes that comes before the clock starts, such as a forward pass."""
        untimed, _ = self.program.adapter.split(self.model, self._stage(case, mode)[1])
        stopwatch.synchronize()
        began = time.perf_counter()
        untimed()
        stopwatch.synchronize()
        return (time.perf_counter() - began) * 1e3

    def initial(self, case: Case, place: Place) -> torch.Tensor:
        """What an argument holds before the call."""
        if isinstance(place, int):
            return self.home.keep(case.state[place])
        return tensors_of_inputs(self.fill(case, case.inputs))[place]

    def on_device(self, tensor: torch.Tensor, *, wide: bool = False) -> torch.Tensor:
        """A copy that the task's code may change."""
        return tensor.to(self.device, wider(tensor.dtype) if wide else None, copy=True)

    def _stage(self, case: Case, mode: str, *, wide: bool = False) -> tuple[list[torch.Tensor], list[Any]]:
        """Set the model's state, and return private blocks with the arguments made of them."""
        blocks = [self.on_device(block, wide=wide) for block in case.inputs]
        Copier(self._state, case.state)()
        self._prepare(case, mode)
        return blocks, self.fill(case, blocks)

    def fill(self, case: Case, blocks: list[torch.Tensor]) -> list[Any]:
        return case.template.fill(blocks, self.program.module)

    def _prepare(self, case: Case, mode: str) -> None:
        if mode != self._mode:
            self._mode = mode
            self.model.train(mode == "train")
        self._restore_state()
        seed_everything(case.generator_seed)

    def _results(
        self, case: Case, output: Any, arguments: list[Any], selector: Selector | None = None
    ) -> Outputs:
        """What it returned, and then what it wrote."""
        returned = dict(named_leaves(output))
        for name, value in returned.items():
            if not isinstance(value, torch.Tensor):
                raise TypeError(f"its {name} is a {type(value).__name__}, not a tensor or a number")
            self.returns, self.returns_sparse = True, self.returns_sparse or value.layout is not torch.strided
        places = self.writes.places()
        inputs = tensors_of_inputs(arguments) if places else {}
        written = [
            inputs[place] if isinstance(place, str) else self._state[place].clone() for place in places
        ]
        results = returned | self.writes.outputs(list(map(dense, written)), partial(self.initial, case))
        if not results:
            raise TypeError("it returns no tensor, and writes to none of its arguments")
        if selector:
            selector.note_results(results)
        return {name: self._own(value) for name, value in results.items()}

    def _own(self, value: torch.Tensor) -> torch.Tensor:
        # A small output may be the model's own state, which the next call overwrites.
        plain = dense(value.detach()).resolve_conj().resolve_neg()
        return self.home.keep(plain, copy=value.numel() < 1 << 22).contiguous()

"""Call what a worker has loaded on a case, through the shared buffer, and read back what it did."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.reference import Reference
from sitegen.evaluation.judging.worker_process import WorkerProcess, Workers
from sitegen.evaluation.measuring.shared_buffer import Buffers
from sitegen.evaluation.measuring.stopwatch import CallTimes
from sitegen.evaluation.measuring.tensors import Copier, Slot, lay_out
from sitegen.evaluation.tasks.weights import Weights
from sitegen.evaluation.worker.requests import Arrange, Bind, Call, Load, Recollect, SharedFill, Vacate
from sitegen.model import Binding, Cause

_ROOM_FOR_FLOAT64_BELOW = 1 << 26  # values


def output_room(outputs: Iterable[torch.Tensor]) -> int:
    """Bytes for a kernel's answer, which may come in a wider type than the reference's."""
    return sum(
        512 + value.numel() * max(value.itemsize, 8 if value.numel() < _ROOM_FOR_FLOAT64_BELOW else 4)
        for value in outputs
    )


@dataclass(frozen=True)
class Answer:
    outputs: list[torch.Tensor]  # views of the shared buffer, good until the next call
    reply: dict[str, Any]
    round_trip_ms: float  # by the judge's own clock
    handling_ms: float  # what moving the arguments cost the judge; the worker has the same to do

    @property
    def reading(self) -> CallTimes:
        try:
            figures = [float(self.reply["reading"][name]) for name in ("device_ms", "wall_ms", "launch_ms")]
        except (KeyError, TypeError, ValueError):
            raise _forged() from None
        if not all(0 < figure < math.inf for figure in figures):
            raise Failure(Cause.BROKEN_RULE, "Its process reported an impossible time")
        return CallTimes(figures[0], figures[1], figures[2], bool(self.reply["reading"].get("host_late")))


@dataclass(frozen=True)
class Entrant:
    """What a worker is to load, and on what terms it is called."""

    load: Load
    timeout: float
    spin_ms: float
    buffer_bytes: int
    tunes: bool = False  # its first call may time launches to choose among them
    vacates: bool = False  # it and the judge take turns at the card's memory
    hang_seconds: float = 0  # see `Call`


class Candidate:
    """Take a worker only while the device is not held: starting one needs it too."""

    def __init__(self, device: JudgeDevice, workers: Workers, buffers: Buffers, entrant: Entrant) -> None:
        self.timeout, self.spin_ms = entrant.timeout, entrant.spin_ms
        self.binding = Binding.SWAPPED
        self.scribbles = True
        self.holds_weights = False  # it is a `ModelNew`
        self.unmatched: list[str] = []
        self.calls = 0
        self.worker: WorkerProcess = workers.take() if entrant.load.artifact else workers.for_references()
        self._device, self._workers, self._buffers, self._entrant = device, workers, buffers, entrant
        self._bound: set[str] = set()
        self._instance = ""  # of the last call
        self._thawed = False
        self._arranged: object = None

    def load(self) -> None:
        with self._device.using_device("loading kernels"):
            self._device.release_memory()
            self._buffers.clear(self._entrant.buffer_bytes)
            try:
                self.holds_weights = bool(
                    self.worker.ask(self._entrant.load, self.timeout).get("holds_weights")
                )
            except Failure as failure:
                if failure.cause is not Cause.BUILD_ERROR:
                    failure.reason = f"While it was being loaded: {failure.reason}"
                raise

    def is_ready_for(self, reference: Reference, mode: str, weights: Weights) -> bool:
        return self.binding is Binding.SWAPPED or self._instance == self._key(reference, mode, weights)

    def prepare_for(self, reference: Reference, mode: str, weights: Weights) -> None:
        """Give frozen weights a process of their own, since a kernel may keep them in a global."""
        if self.is_ready_for(reference, mode, weights):
            return
        with self._device.using_device("ending workers"):
            self.worker.end()
            self._device.require_health()
        self.worker, self._bound, self._arranged = self._workers.take(), set(), None
        self._instance = self._key(reference, mode, weights)
        self.load()

    @contextmanager
    def thawed(self) -> Iterator[None]:
        """Give the frozen instance of the last call each case's weights, which uses it up."""
        self._thawed = True
        try:
            yield
        finally:
            self._thawed, self._instance = False, ""

    def call(
        self,
        reference: Reference,
        case: Case,
        mode: str,
        output_size: int,
        *,
        queued: bool = True,
        timed: bool = False,
        trace: bool = False,
        shared_fill: SharedFill | None = None,
    ) -> Answer:
        """Call with the device held. Raises a Failure if the kernel fails or breaks a rule."""
        key = self._instance if self._thawed else self._key(reference, mode, case.recipe.weights)
        first, self._instance = key not in self._bound, key
        swaps = self._thawed or self.binding is Binding.SWAPPED
        gives_weights = swaps or (first and self.binding is Binding.GIVEN)
        if self._entrant.vacates:
            self._device.release_memory()
        if alone := first and self._entrant.tunes:
            self._device.stopwatch.synchronize()
        with self._device.lock.exclusive() if alone else nullcontext():
            if first:
                self._bind(key, reference, case)
            self._arrange(key, reference, case, output_size)
            began = time.perf_counter()
            Copier(self._views, case.tensors)()
            sent = self._arguments.clone()
            self._device.stopwatch.synchronize()
            asked = time.perf_counter()
            self.calls += 1
            spin_ms = self.spin_ms if queued else 0
            request = Call(
                mode,
                case.generator_seed,
                spin_ms,
                not timed,
                trace,
                shared_fill,
                gives_weights,
                self.scribbles,
                self._entrant.hang_seconds if reference.leads else 0,
            )
            reply = self.worker.ask(request, self.timeout)
            answered = time.perf_counter()
        if self._entrant.vacates:
            self._arranged = None
            self.worker.ask(Vacate(self.scribbles), self.timeout)
        if early := reply.get("early"):
            reason = (
                f"Its `{early[0]!s:.80}` runs before the clock starts, as a hook on the forward pass does"
            )
            raise Failure(Cause.BROKEN_RULE, reason)
        if reply.get("reshaped"):
            raise Failure(Cause.BROKEN_RULE, "It changed the shape or strides of one of its inputs")
        if not torch.equal(sent.view(torch.int64), self._arguments.view(torch.int64)):
            raise self._changed_argument(reference, sent)
        handling = asked - began + time.perf_counter() - answered
        return Answer(self._outputs(reply, reference, case), reply, (answered - asked) * 1e3, handling * 1e3)

    def recollect(self, reference: Reference, case: Case) -> list[torch.Tensor]:
        """The last call's outputs, as they are a moment later. A worker that vacates has none."""
        if self._entrant.vacates:
            return []
        return self._outputs(self.worker.ask(Recollect(), self.timeout), reference, case)

    def _key(self, reference: Reference, mode: str, weights: Weights) -> str:
        return f"{reference.key} {mode} {self.binding} {'' if self.binding is Binding.SWAPPED else weights}"

    def _bind(self, key: str, reference: Reference, case: Case) -> None:
        self._bound.add(key)
        seeded_with = case.recipe.weights if self.binding is Binding.SEEDED else None
        frozen, sizes = self.binding is not Binding.SWAPPED, reference.program.adapter.sizes
        request = Bind(
            key, reference.task, sizes, reference.model_seed, reference.signature, frozen, seeded_with
        )
        self.unmatched = [str(name) for name in self.worker.ask(request, self.timeout).get("unmatched", ())]

    def _arrange(self, key: str, reference: Reference, case: Case, output_size: int) -> None:
        slots = lay_out(case.tensors)
        if (arrangement := (key, case.template, slots, output_size)) == self._arranged:
            return
        self._arranged, self._slots = arrangement, slots
        end = slots[-1].next_offset if slots else 0
        buffer = self._buffers.at_least(end + output_size)
        self._buffer, self._arguments = buffer.bytes, buffer.bytes[:end]
        self._views = [slot.view(buffer.bytes) for slot in slots]
        self._written = tuple(reference.writes.places(with_state=not self.holds_weights))
        inputs, state = slots[: len(case.inputs)], slots[len(case.inputs) :]
        may_change = frozenset(slots[index].offset for index in reference.may_change)
        request = Arrange(
            key, buffer.address, case.template, inputs, state, may_change, self._written, end, output_size
        )
        self.worker.ask(request, self.timeout, buffer.descriptors)

    def _changed_argument(self, reference: Reference, sent: torch.Tensor) -> Failure:
        for name, slot in zip(reference.cases.argument_names, self._slots, strict=True):
            place = slice(slot.offset, slot.offset + slot.size)
            if not torch.equal(sent[place], self._arguments[place]):
                advice = "write the result to a new tensor, and stay within its bounds"
                return Failure(
                    Cause.BROKEN_RULE, f"It changed {name}, which the reference leaves alone: {advice}"
                )
        return _forged()

    def _outputs(self, reply: dict[str, Any], reference: Reference, case: Case) -> list[torch.Tensor]:
        """What it returned, if the reference returns anything, and then what it wrote."""
        count = len(self._written)
        try:
            written, returned = (
                reply["outputs"][:count],
                reply["outputs"][count:] if reference.returns else [],
            )
            for place, described in zip(self._written, written, strict=True):
                if described.get("type") == "NoneType":
                    raise Failure(Cause.MISMATCH, f"It left no tensor as {place}, where the reference does")
            if any(described.get("sparse") for described in returned) and not reference.returns_sparse:
                raise Failure(Cause.MISMATCH, "It returned a sparse tensor, where the reference's is dense")
            returned, written = [*map(self._output, returned)], [*map(self._output, written)]
        except (KeyError, TypeError, ValueError, AttributeError, RuntimeError):
            raise _forged() from None
        return [*returned, *reference.writes.outputs(written, partial(reference.initial, case)).values()]

    def _output(self, described: dict[str, Any]) -> torch.Tensor:
        if described.get("lazy"):
            kind = f"{described['type']:.80}"
            raise Failure(
                Cause.BROKEN_RULE,
                f"It returned a `{kind}`, which can put off its work; return a plain tensor",
            )
        if "type" in described:
            raise Failure(Cause.MISMATCH, f"It returned a {described['type']:.80}, not a tensor")
        shape = tuple(map(int, described["shape"]))
        if described["offset"] is None:
            raise Failure(Cause.MISMATCH, f"It returned shape {list(shape)}, far larger than the reference's")
        if described["device"] != self._device.spec.kind and math.prod(shape) > 1:
            raise Failure(
                Cause.MISMATCH, f"Its output is on {described['device']:.20}, not on the inputs' device"
            )
        return Slot(int(described["offset"]), getattr(torch, described["dtype"]), shape).view(self._buffer)


def _forged() -> Failure:
    return Failure(Cause.BROKEN_RULE, "Its process sent the judge a reply that the harness didn't write")

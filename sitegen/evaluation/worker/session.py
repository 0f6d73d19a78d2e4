"""A worker's whole life: load one kernel, and call it whenever the judge asks."""

import contextlib
import ctypes
import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from sitegen.evaluation.compiling.loader import load
from sitegen.evaluation.compiling.outcome import MachineError
from sitegen.evaluation.compiling.phases import follow_phases
from sitegen.evaluation.machine.lock import Phase
from sitegen.evaluation.measuring import activity
from sitegen.evaluation.measuring.channel import Channel
from sitegen.evaluation.measuring.shared_buffer import attach, detach
from sitegen.evaluation.measuring.stopwatch import stopwatch_for
from sitegen.evaluation.measuring.tensors import named_leaves
from sitegen.evaluation.tasks.binding import bind, entry_point
from sitegen.evaluation.tasks.drawing import seed_everything
from sitegen.evaluation.tasks.program import TaskProgram
from sitegen.evaluation.tasks.torch_settings import pin_settings
from sitegen.evaluation.worker import errors, memory, outputs, shared_memory, tampering
from sitegen.evaluation.worker.arguments import Arguments, Instance
from sitegen.evaluation.worker.requests import Arrange, Bind, Call, Forget, Load, Recollect, Start, Vacate

_LATE_WORK_SECONDS = 0.25
_MOST_ACTIVITIES = 20_000


def serve(judge: Channel) -> None:
    """Answer the judge's requests until it hangs up."""

    def tell(phase: Phase) -> None:
        judge.reply({"phase": phase})
        judge.next_request()  # Resume, once the device is held as the phase needs

    start, _ = judge.next_request()
    session, on_gpu = Session(start), start.device == "cuda"
    if on_gpu:
        errors.watch_allocations()
    follow_phases(tell)
    tampered = tampering.watch()
    judge.reply({})
    while True:
        request, descriptors = judge.next_request()
        errors.forget_refusals()
        try:
            with torch.no_grad():
                reply = session.handle(request, descriptors)
        except (Exception, MachineError) as error:
            errors.log(error)
            reply = errors.describe(error, on_gpu=on_gpu)
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        ctypes.pythonapi.fflush(None)
        judge.reply({**reply, "tampered": tampered()})


class Session:
    def __init__(self, start: Start) -> None:
        self._device = torch.device(start.device)
        self._stopwatch = stopwatch_for(self._device)
        self._instances: dict[str, Instance] = {}
        self._buffers: dict[int, torch.Tensor] = {}
        self._spare_bytes = 0
        self._output: Any = None
        self._recent: list[list[torch.Tensor]] = []
        self._restore_settings = pin_settings()

    def handle(self, request: object, descriptors: list[int]) -> dict[str, Any]:
        match request:
            case Load():
                module = request.artifact and load(request.artifact)
                self._folder = f"{Path(request.artifact.path).parent}/" if request.artifact else ""
                self._entry = (
                    entry_point(module, request.entry, request.passes_destination) if module else None
                )
                return {"holds_weights": bool(self._entry and self._entry.model_class)}
            case Bind():
                program = TaskProgram(request.task, self._device, request.sizes)
                bound = bind(program, self._entry, request.seed, request.signature, request.seeded_with)
                self._instances[request.key] = Instance(request, program, bound)
                return {"unmatched": bound.unmatched}
            case Arrange():
                self._arrange(request, descriptors)
                return {}
            case Call():
                return self._call(request)
            case Vacate():
                self._vacate(scribbling=request.scribbles)
                return {}
            case Forget():
                self._forget()
                return {}
            case Recollect():
                time.sleep(_LATE_WORK_SECONDS)
                self._stopwatch.synchronize()
                self._collect(self._output)
                self._stopwatch.synchronize()
                return {"outputs": self._described}
        raise TypeError(f"unknown request {request!r}")

    def _arrange(self, request: Arrange, descriptors: list[int]) -> None:
        size = request.buffer["size"]  # the judge's buffer only ever grows, so its size names it
        if size not in self._buffers:
            self._buffers[size] = attach(request.buffer, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        self._release_output(scribbling=False)
        self._buffer, self._output_offset = self._buffers[size], request.output_offset
        self._instance = self._instances[request.key]
        self._arguments = Arguments(request, self._instance, self._buffer)
        if self._spare_bytes:  # or the call would wait for the driver's allocator
            torch.empty(self._spare_bytes, dtype=torch.uint8, device=self._device)
        memory.reserve(self._device, request.output_size)

    def _call(self, request: Call) -> dict[str, Any]:
        self._release_output(scribbling=request.scribbles)
        instance = self._instance
        if instance.mode != request.mode:
            instance.mode = request.mode
            instance.bound.model.train(request.mode == "train")
        untimed, call = instance.program.adapter.split(instance.bound.call, self._arguments.next_inputs())

        early: list[str] = []

        def stage() -> None:
            self._arguments.stage(weights=request.gives_weights)
            if request.is_trial and self._folder:  # watching slows Python down
                early.extend(tampering.functions_run_by(untimed, self._folder))
            else:
                untimed()

        def collect(output: Any) -> None:
            signal.setitimer(signal.ITIMER_REAL, request.hang_seconds)  # from here it only waits for the GPU
            self._collect(output)

        seed_everything(request.generator_seed)
        if self._device.type == "cuda":
            memory.poison_free_gpu_memory()
        memory.poison_host_allocations(request.is_trial)
        if request.shared_fill:
            call = shared_memory.with_fill(call, request.shared_fill)
        if request.trace:
            reply = self._trace(stage, call)
        else:
            try:
                reading = self._stopwatch.time(stage, call, collect, request.spin_ms)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            reply = {"reading": asdict(reading)}
        memory.poison_host_allocations(False)
        reshaped = self._arguments.reshaped()
        if not reshaped:
            self._arguments.send_back()
        self._stopwatch.synchronize()
        return {**reply, "outputs": self._described, "reshaped": reshaped, "early": early[:1]}

    def _vacate(self, *, scribbling: bool) -> None:
        """Free what the last call used, and note how much the next must find ready."""
        self._release_output(scribbling=scribbling)
        self._recent = []
        if self._device.type == "cuda":
            self._spare_bytes = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        del self._arguments
        gc.collect()
        if self._device.type == "cuda":
            torch.cuda.empty_cache()

    def _forget(self) -> None:
        self._instances.clear()
        del self._instance, self._buffer
        self._vacate(scribbling=False)
        self._spare_bytes = 0
        while self._buffers:
            detach(self._buffers.popitem()[1])
        self._restore_settings()

    def _trace(self, stage: Callable[[], None], call: Callable[[], Any]) -> dict[str, Any]:
        """One call with nothing of the harness around it, for what it runs and what it allocates."""
        stage()
        self._stopwatch.synchronize()
        in_use = memory.reset_peak(self._device)
        activities: list[activity.Activity] = []
        with contextlib.ExitStack() as stack:
            if self._device.type == "cuda":
                with contextlib.suppress(OSError):  # without CUPTI only these figures are lost
                    activities = stack.enter_context(activity.recording())
                torch.cuda._sleep(1)  # comes first, and so names the default stream
                self._stopwatch.synchronize()
            output = call()
            time.sleep(0.001)  # lets any thread queue what it has held back
            self._stopwatch.synchronize()
        peak = memory.peak(self._device) - in_use
        self._collect(output)
        names = {name: index for index, name in enumerate(dict.fromkeys(each.name for each in activities))}
        spans = [(names[each.name], *each[1:]) for each in activities[:_MOST_ACTIVITIES]]
        return {"peak": peak, "names": [name[:1000] for name in names], "spans": spans}

    def _collect(self, output: Any) -> None:
        self._output = output
        # Written arguments come first, so that they have room whatever else the kernel returns.
        values = [*self._arguments.written(), *(value for _, value in named_leaves(output))]
        self._described = outputs.export(
            values, self._buffer, self._output_offset, self._arguments.aliased_by
        )

    def _release_output(self, *, scribbling: bool) -> None:
        returned = [value for _, value in named_leaves(self._output) if outputs.is_plain(value)]
        tensors = [tensor for tensor in returned if tensor.layout is torch.strided]
        for tensor in tensors:
            if scribbling and not tensor.is_inference() and not self._arguments.aliased_by(tensor):
                memory.scribble(tensor)
        # While the last few outputs are alive, the next one must lie somewhere else.
        keep = memory.placements_for(sum(tensor.untyped_storage().nbytes() for tensor in tensors)) - 1
        self._recent = [tensors, *self._recent][:keep]
        self._output = None

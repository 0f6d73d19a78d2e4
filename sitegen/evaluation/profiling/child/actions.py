"""The steps that a plan can ask for. Each returns its answer as plain JSON values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.cuda.nvtx import range_pop, range_push
from torch.cuda.profiler import start as start_profiler
from torch.cuda.profiler import stop as stop_profiler

from sitegen.evaluation.compiling import Artifact
from sitegen.evaluation.compiling.loader import load
from sitegen.evaluation.profiling.child.ceilings import measure_ceilings
from sitegen.evaluation.profiling.child.operators import profile_operators, synchronize
from sitegen.evaluation.profiling.child.workload import count_work
from sitegen.evaluation.tasks.binding import bind_with_weights, entry_point
from sitegen.evaluation.tasks.program import TaskProgram
from sitegen.evaluation.tasks.state import state_of, tensors_of_inputs
from sitegen.model import Binding, Task
from sitegen.model.plain import from_plain

_SEED = 0
IMPORT_THE_COMPILER = ("reference", "workload", "operators")  # torch.profiler and the FLOP counter do


@dataclass(frozen=True)
class _Subject:
    call: Callable[[], Any]  # the part of a call that is timed
    model: torch.nn.Module
    inputs: list[Any]
    device: torch.device
    label: str  # names its NVTX range


def open_device(kind: str) -> torch.device:
    device = torch.device(kind)
    if kind == "cuda":
        torch.cuda.init()
        torch.cuda.synchronize()
    return device


def perform(order: dict[str, Any], number: int, device: torch.device) -> Any:
    """Do one step, and leave the device as it was found."""
    answer = _perform(order, number, device)
    if device.type == "cuda":
        synchronize(device)
        torch.cuda.empty_cache()  # ncu saves and restores allocated memory around every launch
    return answer


def _perform(order: dict[str, Any], number: int, device: torch.device) -> Any:
    with torch.no_grad():
        if order["action"] == "ceilings":
            return measure_ceilings(device)
        of_kernel, action = ACTIONS[order["action"]]
        program = TaskProgram(from_plain(Task, order["task"]), device)
        if of_kernel:
            module = load(Artifact(**order["artifact"]))
            entry = entry_point(module, order["entry"], order["passes_destination"])
            bound = bind_with_weights(program, entry, _SEED, Binding(order["binding"]))
            function, model = bound.call, bound.model
        else:
            function = model = program.model(_SEED)
        model.train(order["mode"] == "train")
        inputs = program.inputs(_SEED)
        untimed, timed = program.adapter.split(function, inputs)
        untimed()
        return action(_Subject(timed, model, inputs, device, f"sitegen_{number}"))


def _operators(subject: _Subject) -> dict[str, Any]:
    return profile_operators(subject.call, subject.device)


def _workload(subject: _Subject) -> dict[str, Any]:
    inputs = list(tensors_of_inputs(subject.inputs).values())
    return count_work(subject.call, inputs, list(state_of(subject.model).values()))


def _call(subject: _Subject) -> str:
    subject.call()
    synchronize(subject.device)
    return subject.label


def _cold_range(subject: _Subject) -> str:
    synchronize(subject.device)
    start_profiler()
    range_push(subject.label)
    _call(subject)
    range_pop()
    stop_profiler()
    return subject.label


def _warm_range(subject: _Subject) -> str:
    _call(subject)
    return _cold_range(subject)


# Whether it calls the kernel rather than the reference, and what it does.
ACTIONS: dict[str, tuple[bool, Callable[[_Subject], Any]]] = {
    "reference": (False, _operators),
    "workload": (False, _workload),
    "operators": (True, _operators),
    "call": (True, _call),
    "cold-range": (True, _cold_range),
    "warm-range": (True, _warm_range),
}

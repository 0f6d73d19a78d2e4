"""Join a loaded kernel to its task, so that it is called exactly as the reference is."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

from sitegen.evaluation.measuring.tensors import Copier
from sitegen.evaluation.tasks.adapter import EntryPoint
from sitegen.evaluation.tasks.program import TaskProgram
from sitegen.evaluation.tasks.seeded import seeded_model
from sitegen.evaluation.tasks.state import stored_state
from sitegen.evaluation.tasks.weights import Role, Weights, roles_of
from sitegen.model import Binding


@dataclass(frozen=True)
class StateEntry:
    """One tensor of the reference's state."""

    name: str
    shape: tuple[int, ...]
    floating: bool
    parameter: bool
    role: Role
    changes: bool = False  # a call writes to it or replaces it, so it is set again before each


Signature = list[StateEntry]


@dataclass
class Bound:
    call: Callable[..., Any]  # takes the task's inputs
    model: torch.nn.Module
    state: list[torch.Tensor | None]  # where each tensor of the reference's state goes, if anywhere
    unmatched: list[str]  # the kernel's own parameters that the reference has no value for


def signature_of(program: TaskProgram, model: torch.nn.Module, seed: int) -> Signature:
    pairs = zip(stored_state(model).items(), roles_of(program, model, seed), strict=True)
    return [
        StateEntry(name, tuple(t.shape), t.is_floating_point(), isinstance(t, torch.nn.Parameter), role)
        for (name, t), role in pairs
    ]


def entry_point(module: ModuleType, name: str = "", passes_destination: bool = False) -> EntryPoint:
    """What a loaded kernel exports: the function of that name, or else `ModelNew` or `forward`."""
    if not name and hasattr(module, "ModelNew"):
        return EntryPoint(model_class=module.ModelNew)
    if not hasattr(module, name or "forward"):
        raise ImportError(
            f"it exports no `{name}`" if name else "it exports neither `forward` nor `ModelNew`"
        )
    return EntryPoint(getattr(module, name or "forward"), passes_destination=passes_destination)


def bind(
    program: TaskProgram,
    entry: EntryPoint | None,
    seed: int,
    signature: Signature,
    seeded_with: Weights | None = None,
) -> Bound:
    """`entry` is None for the reference. The same seed gives the same weights."""
    if entry and entry.model_class:
        if seeded_with:
            model = seeded_model(program, seed, seeded_with, entry.model_class)
        else:
            model = program.model(seed, entry.model_class)
        return _bind_model(model, signature, program.device)
    model = program.model(seed)
    call = program.adapter.kernel_call(model, entry) if entry else model
    return Bound(call, model, [*stored_state(model).values()], [])


def bind_with_weights(program: TaskProgram, entry: EntryPoint, seed: int, binding: Binding) -> Bound:
    """Bind with the task's own weights, which reach the kernel in the way that it was verified with."""
    if not entry.model_class or binding is Binding.SEEDED:
        return bind(program, entry, seed, [], Weights.OWN)
    reference = program.model(seed)
    bound = bind(program, entry, seed, signature_of(program, reference, seed))
    pairs = list(zip(bound.state, stored_state(reference).values(), strict=True))
    Copier([ours for ours, _ in pairs if ours is not None], [t for ours, t in pairs if ours is not None])()
    return bound


def _bind_model(model: torch.nn.Module, signature: Signature, device: torch.device) -> Bound:
    """Match by name, then by its last word, then by shape, kind and order. Constants are left alone."""
    free, constants = stored_state(model), {each.name for each in signature if each.role is Role.CONSTANT}
    given = [each for each in signature if each.changes or each.name not in constants]
    matched = {each.name: free.pop(each.name) for each in given if _fits(free.get(each.name), each)}
    for each in (each for each in given if each.name not in matched):
        if twins := [name for name in free if name not in constants and _fits(free[name], each)]:
            rivals = [
                rival.name for rival in given if rival.name not in matched and _fits(free[twins[0]], rival)
            ]
            # Only where all agree: by itself, `bn_bias` could as well stand for `conv.bias`.
            if Counter(map(_last_word, rivals)) == Counter(map(_last_word, twins)):
                twins = [name for name in twins if _last_word(name) == _last_word(each.name)]
            alike = (name for name in twins if isinstance(free[name], torch.nn.Parameter) == each.parameter)
            matched[each.name] = free.pop(next(alike, twins[0]))
    for tensor in (matched[each.name] for each in given if each.changes and each.name in matched):
        # It is put back before each call, and a kernel may move it to the device only once.
        tensor.data = tensor.to(device)
    unmatched = [name for name, tensor in free.items() if isinstance(tensor, torch.nn.Parameter)]
    return Bound(model, model, [matched.get(each.name) for each in signature], unmatched)


def _last_word(name: str) -> str:
    return re.split(r"[._]", name)[-1]


def _fits(tensor: torch.Tensor | None, entry: StateEntry) -> bool:
    return tensor is not None and (tensor.shape, tensor.is_floating_point()) == (entry.shape, entry.floating)

"""Notice a kernel that changed torch, so that the next kernel gets a fresh process."""

import builtins
import threading
import time
from pathlib import Path
from typing import Any

import torch

from sitegen.evaluation.tasks.torch_settings import backend_flags

_WATCHED = (
    builtins,
    time,
    torch,
    torch.cuda,
    torch.cuda.nvtx,
    torch.cuda.profiler,
    torch.nn.functional,
    torch.profiler,
    torch.Tensor,
    *(value for value in vars(torch.nn).values() if isinstance(value, type)),
)

Snapshot = tuple[tuple[Any, ...], list[dict[str, Any]]]


def snapshot() -> Snapshot:
    return _settings(), [_functions(owner) for owner in _WATCHED]


def changed_since(before: Snapshot) -> bool:
    try:
        settings, namespaces = snapshot()
    except RuntimeError:  # torch won't read its TF32 flags once both of its interfaces have set them
        return True
    if settings != before[0]:
        return True
    for owner, old, new in zip(_WATCHED, before[1], namespaces, strict=True):
        # A module gains names by importing; torch.Tensor gains one when an inherited method is replaced.
        names = new.keys() | old.keys() if owner is torch.Tensor else old.keys()
        if any(new.get(name) is not old.get(name) for name in names):
            return True
    return False


def _functions(owner: Any) -> dict[str, Any]:
    # torch wraps manual_seed itself, when the profiler first imports its compiler.
    return {name: value for name, value in vars(owner).items() if callable(value) and name != "manual_seed"}


def _settings() -> tuple[Any, ...]:
    return (
        backend_flags(),
        torch.get_default_dtype(),
        torch.get_default_device(),
        torch.get_num_threads(),
        torch.is_autocast_enabled(),
        torch.are_deterministic_algorithms_enabled(),
        torch._C._len_torch_function_stack(),
        torch._C._len_torch_dispatch_stack(),
        torch.cuda.current_stream() if torch.cuda.is_initialized() else None,
        sum(not thread.daemon for thread in threading.enumerate()),
        Path.cwd(),
    )

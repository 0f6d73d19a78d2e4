"""Describe a kernel's output and copy it into the shared buffer."""

import ctypes
from typing import Any

import torch

from sitegen.evaluation.measuring.tensors import Slot, named_leaves

# PyDLL keeps the GIL, so no Python thread can finish the output while it is being copied.
_memmove = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(
    ("memmove", ctypes.PyDLL(None))
)


def is_plain(value: Any) -> bool:
    """Anything else could put off its work until somebody looks at it."""
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout is torch.strided
        and not (value.is_meta or value.is_neg() or value.is_conj() or vars(value).keys() & {"view", "copy_"})
    )


def export(output: Any, buffer: torch.Tensor, offset: int) -> list[dict[str, Any]]:
    described: list[dict[str, Any]] = []
    for _, value in named_leaves(output):
        if not is_plain(value):
            imitates = isinstance(value, torch.Tensor) or hasattr(type(value), "__torch_function__")
            described.append({"type": type(value).__name__, "lazy": imitates})
            continue
        slot = Slot(offset, value.dtype, tuple(value.shape))
        if value.dtype is torch.float64 and offset + slot.size > buffer.numel():
            slot = Slot(offset, torch.float32, slot.shape)  # a huge output has room only as float32
        fits = offset + slot.size <= buffer.numel()
        if fits and value.is_cpu and buffer.is_cpu and value.is_contiguous() and slot.dtype is value.dtype:
            _memmove(buffer.data_ptr() + offset, value.data_ptr(), slot.size)
        elif fits:
            slot.view(buffer).copy_(value)
        described.append(
            {
                "dtype": str(slot.dtype).removeprefix("torch."),
                "shape": slot.shape,
                "device": value.device.type,
                "offset": offset if fits else None,
                "storage": value.untyped_storage().nbytes(),
            }
        )
        offset = slot.next_offset if fits else offset
    return described

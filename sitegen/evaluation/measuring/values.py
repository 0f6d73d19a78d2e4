"""A tensor's values in a form that every operator takes."""

from collections.abc import Iterator

import torch

CHUNK = 1 << 25  # values


def is_float8(dtype: torch.dtype) -> bool:
    """Whether this is a one-byte number, as opposed to a bare exponent or two packed values."""
    return dtype.is_floating_point and dtype.itemsize == 1 and not _is_code(dtype)


def computable(tensor: torch.Tensor) -> torch.Tensor:
    """float8 as float32, and exponents and packed values as bytes. Few operators take either."""
    if _is_code(tensor.dtype):
        return tensor.view(torch.uint8)
    return tensor.float() if is_float8(tensor.dtype) else tensor


def reals(tensor: torch.Tensor) -> torch.Tensor:
    """As `computable`, with a last axis for the two parts of complex values."""
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else computable(tensor)


def from_reals(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Undo `reals`, with the type and strides of `like`."""
    if like.is_complex():
        values = torch.complex(values[..., 0], values[..., 1])
    elif is_float8(like.dtype):
        values = values.clamp(torch.finfo(like.dtype).min, torch.finfo(like.dtype).max)
    same = (values.dtype, values.stride()) == (like.dtype, like.stride())
    return values if same else torch.empty_like(like).copy_(values)


def chunks(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Its `reals` in order. A card in use takes those that are kept on the host, a chunk at a time."""
    flat = reals(tensor).reshape(-1)
    for start in range(0, flat.numel(), CHUNK):
        chunk = flat[start : start + CHUNK]
        yield chunk.cuda() if torch.cuda.is_initialized() else chunk


def is_discrete(tensor: torch.Tensor) -> bool:
    """Whether it holds only whole numbers, as labels, masks and indices do."""
    return all(not part.is_floating_point() or bool((part == part.round()).all()) for part in chunks(tensor))


def identical(first: torch.Tensor, second: torch.Tensor) -> bool:
    """Whether two tensors agree in every bit, NaNs included."""
    same_form = (first.shape, first.dtype) == (second.shape, second.dtype)
    return same_form and all(
        torch.equal(ours, theirs.to(ours.device))
        for ours, theirs in zip(chunks(as_bytes(first)), chunks(as_bytes(second)), strict=True)
    )


def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    flat = tensor.resolve_conj().resolve_neg().reshape(-1)
    return (flat if flat.stride() == (1,) else flat.clone(memory_format=torch.contiguous_format)).view(
        torch.uint8
    )


def _is_code(dtype: torch.dtype) -> bool:
    return str(dtype).endswith(("e8m0fnu", "_x2"))

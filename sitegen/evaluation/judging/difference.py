"""How far one tensor is from another, measured in chunks so that a 1 GiB output needs no 1 GiB more."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from sitegen.evaluation.measuring.values import chunks, reals

_SMALLEST = 1e-36  # fast math flushes denormal numbers to zero


@dataclass(frozen=True)
class Gap:
    rms: float
    peak: float  # the largest |actual - expected| / (|expected| + size): relative, but tolerant near zero

    @property
    def finite(self) -> bool:
        return math.isfinite(self.rms)


def size_of(tensor: torch.Tensor) -> float:
    """The root mean square of the finite values."""
    total = _norm(tensor)
    if not math.isfinite(total):
        total = _norm(_flat(tensor).nan_to_num(0, 0, 0))
    return max(total / math.sqrt(max(tensor.numel(), 1)), _SMALLEST)


def largest_value(tensor: torch.Tensor) -> float:
    """The greatest finite magnitude, or zero if there is none."""
    return max((float(chunk.nan_to_num(0, 0, 0).abs_().max()) for chunk in chunks(tensor)), default=0.0)


def gap(actual: torch.Tensor, expected: torch.Tensor, size: float) -> Gap:
    """Not finite if the two disagree about where NaNs and infinities are."""
    for special in (False, True):  # the common case needs no masks
        figures = [
            torch.stack([torch.linalg.vector_norm(error, dtype=torch.float64), relative.max().double()])
            for _, error, relative in errors(actual, expected, size, special=special)
        ]
        norms, peaks = zip((0.0, 0.0), *(figure.tolist() for figure in figures), strict=True)
        if math.isfinite(total := math.hypot(*norms)):
            return Gap(total / math.sqrt(max(expected.numel(), 1)), max(peaks))
    return Gap(math.inf, math.inf)


def errors(
    actual: torch.Tensor, expected: torch.Tensor, size: float, *, special: bool = True
) -> Iterator[tuple[int, torch.Tensor, torch.Tensor]]:
    """For each chunk: its start, its absolute errors, and its errors as `Gap.peak` weighs them."""
    start = 0
    for pair in zip(chunks(actual), chunks(expected), strict=True):
        dtype = torch.float64 if torch.float64 in (chunk.dtype for chunk in pair) else torch.float32
        got, wanted = (chunk.to(dtype) for chunk in pair)
        error, magnitude = (got - wanted).abs_(), wanted.abs()
        if special:
            error.masked_fill_((got == wanted) | (got.isnan() & wanted.isnan()), 0)
            error.nan_to_num_(math.inf, math.inf)
            magnitude.nan_to_num_(0, 0)
        yield start, error, torch.div(error, magnitude.add_(size), out=magnitude)
        start += wanted.numel()


def largest_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    return max(float(error.max()) for _, error, _ in errors(actual, expected, 1))


def all_finite(tensor: torch.Tensor) -> bool:
    return all(bool(chunk.isfinite().all()) for chunk in chunks(tensor))


def common_factor(actual: torch.Tensor, expected: torch.Tensor) -> tuple[float, float, float]:
    """On a sample: the factor by which `actual` is off, the error left without it, and the values' spread."""
    step = max(expected.numel() >> 20, 1) | 1
    got, wanted = (_flat(tensor)[::step].double() for tensor in (actual, expected))
    factor = float(got @ wanted / (wanted @ wanted))
    return factor, size_of(got - factor * wanted), size_of(wanted - wanted.mean())


def _flat(tensor: torch.Tensor) -> torch.Tensor:
    return reals(tensor).reshape(-1)


def _norm(tensor: torch.Tensor) -> float:
    return math.hypot(*(float(torch.linalg.vector_norm(chunk.double())) for chunk in chunks(tensor)))


def near(actual: torch.Tensor, expected: torch.Tensor, slack: float, size: float) -> torch.Tensor:
    """Which values are equal, or apart by at most `slack` as `Gap.peak` weighs it."""
    equal = (actual == expected) | (actual.isnan() & expected.isnan())
    if not slack:
        return equal
    return equal | (((actual - expected).abs() <= slack * (expected.abs() + size)) & expected.isfinite())

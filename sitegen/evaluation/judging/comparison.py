"""Compare a kernel's output with what is expected, and say where and how they differ."""

import math
from dataclasses import dataclass, field, replace
from itertools import accumulate
from operator import mul

import numpy as np
import torch

from sitegen.evaluation.judging.difference import common_factor, errors, gap, near
from sitegen.evaluation.judging.expectation import (
    Expectation,
    ExpectedFloats,
    ExpectedIntegers,
    UnusableTrial,
)
from sitegen.evaluation.judging.ties import InvalidPick
from sitegen.evaluation.measuring.values import as_bytes, computable
from sitegen.evaluation.worker.memory import FREE_BYTE, RETURNED_BYTE
from sitegen.model import Flag


@dataclass
class OutputCheck:
    """The figures are those of the output that came closest to its limit."""

    mismatch: str = ""
    error: float | None = None
    reference_error: float | None = None
    allowed: float | None = None
    not_finite: bool = False
    stale: bool = False  # it returned a tensor again without writing all of it
    other_integers: bool = False  # which have no relative error
    flags: dict[Flag, str] = field(default_factory=dict)

    @property
    def compared_values(self) -> bool:
        """Whether the output was numbers of the right shape, as opposed to NaN or something else."""
        return self.error is not None or self.other_integers

    @property
    def strain(self) -> float:
        return self.error / self.allowed if self.error is not None and self.allowed else math.inf


def compare(actual: list[torch.Tensor], expectation: Expectation, *, explain: bool = True) -> OutputCheck:
    """Our own comparison gives the figures, and the verdict too unless the task's own check decides."""
    ours = _compare(actual, expectation, explain)
    if expectation.breach is None or len(actual) != len(expectation.outputs):
        return ours
    theirs = expectation.breach(actual)
    return replace(ours, mismatch=theirs, stale=ours.stale and bool(theirs))


def _compare(actual: list[torch.Tensor], expectation: Expectation, explain: bool) -> OutputCheck:
    count, written = len(expectation.outputs), expectation.written
    if len(actual) not in (count, count - expectation.private):
        return OutputCheck(
            f"the number of outputs is {max(len(actual) - written, 0)}, expected {count - written}"
        )
    outputs, flags = {}, {}
    for got, (name, expected) in zip(actual, expectation.outputs.items(), strict=False):
        shape, wanted = list(got.shape), list(expected.values.shape)
        if not same_layout(shape, wanted):
            return OutputCheck(f"{name} has shape {shape}, expected {wanted}")
        if got.is_complex() != expected.values.is_complex():
            return OutputCheck(f"{name} is {_type(got.dtype)}, expected {_type(expected.dtype)}")
        if shape != wanted:
            flags[Flag.SHAPE_DIFFERS] = f"The {name} has the right values in shape {shape}, not {wanted}."
        elif got.dtype != expected.dtype:
            flags[Flag.SHAPE_DIFFERS] = f"The {name} is {_type(got.dtype)}, not {_type(expected.dtype)}."
        outputs[name] = got.reshape(wanted)
    try:
        if picks := expectation.ties.picks_in(outputs):
            expectation = expectation.given_picks(picks)
    except InvalidPick as pick:
        got = outputs[pick.output]
        return _filler_in(pick.output, got, expectation.outputs[pick.output].values) or OutputCheck(
            f"{_element(pick.output, got, pick.position)} is {_value(got, pick.position)}, {pick.problem}"
        )
    except UnusableTrial:
        pass  # the reference breaks down on these picks, so the kernel is held to the usual ones
    results = []
    for name, got in outputs.items():
        if isinstance(expected := expectation.outputs[name], ExpectedIntegers):
            result = _compare_integers(name, got, expected)
        else:
            result = _compare_floats(name, got, expected, explain)
        if result.mismatch:
            return result
        results.append(result)
        flags.update(result.flags)
    worst = max(results, key=lambda result: result.strain if result.allowed else 0, default=OutputCheck())
    worst.flags = flags
    return worst


def same_layout(shape: list[int], wanted: list[int]) -> bool:
    """True if the shapes differ only by axes of length one or by merged axes. Nothing is broadcast."""
    ours, theirs = ({1, *accumulate(sizes, mul)} for sizes in (shape, wanted))
    return math.prod(shape) == math.prod(wanted) and (ours <= theirs or theirs <= ours)


def _compare_floats(name: str, got: torch.Tensor, expected: ExpectedFloats, explain: bool) -> OutputCheck:
    raw, got = got, computable(got)
    if expected.undecided is not None:
        got = torch.where(expected.undecided & got.isfinite(), expected.values, got)
    found = gap(got, expected.values, expected.size)
    expected = expected.for_error(found)
    error = found.rms / expected.size if found.finite else None
    result = OutputCheck("", error, expected.reference_error, expected.allowed, not found.finite)
    if error is None or expected.strain(found) > 1:
        if explain and (filler := _filler_in(name, raw, expected.values)):
            result.mismatch, result.stale = filler.mismatch, filler.stale
        else:
            result.mismatch = _describe(name, got, expected, error) if explain else "differs"
    elif error > expected.float32_grade:
        factor, residue, spread = common_factor(got, expected.values)
        # Rounding scatters. An error that is all one factor is a wrong constant, however small.
        if (
            got.numel() >= 64
            and expected.dtype.itemsize > 1
            and spread > expected.size / 10
            and residue < min(expected.rounding_noise, found.rms) / 20
        ):
            result.mismatch = (
                f"all of {name} is {factor:.6f} times what it should be, which rounding can't explain"
            )
        elif expected.dtype.itemsize >= 4:
            result.flags[Flag.REDUCED_PRECISION] = (
                f"Its relative error is {error:.1e} where PyTorch's is {expected.reference_error:.1e}: "
                "the grade of TF32, half precision or an approximation."
            )
    return result


def _describe(name: str, got: torch.Tensor, expected: ExpectedFloats, error: float | None) -> str:
    limit = expected.allowed_peak
    if error is not None and error > expected.allowed:
        limit = min(limit, expected.allowed)
    bad, worst, worst_at, parts = 0, -1.0, 0, 2 if got.is_complex() else 1
    for start, _, relative in errors(got, expected.values, expected.size):
        bad += int((relative > limit).view(-1, parts).any(1).sum())
        if (largest := float(relative.max())) > worst:
            worst, worst_at = largest, start + int(relative.argmax())
    total, example = got.numel(), _example(name, got, expected.values, worst_at // parts)
    if error is None:
        broken = int((~got.isfinite() & ~near(got, expected.values, 0, 1)).sum())
        return f"{_share(broken, total)} NaN or infinite: {example}" if broken else example
    overall = f"relative error {error:.1e}, allowed {expected.allowed:.1e}"
    if error <= expected.allowed:
        overall = "the rest are within rounding"
    if not bool(got.any()):
        return f"{name} is all zeros: {example}"
    return (
        f"{example}; {_share(bad, total)} off ({overall})" if bad and total > 1 else f"{example} ({overall})"
    )


def _compare_integers(name: str, got: torch.Tensor, expected: ExpectedIntegers) -> OutputCheck:
    values = got.double() if computable(got).is_floating_point() else computable(got)
    differs = ((values != expected.values) & ~expected.undecided).reshape(-1)
    if not (bad := int(differs.sum())):
        return OutputCheck(error=0.0, reference_error=0.0, allowed=0.0)
    example = _example(name, values, expected.values, int(differs.to(torch.uint8).argmax()))
    return _filler_in(name, got, expected.values) or OutputCheck(
        f"{example}; {_share(bad, got.numel())} different", other_integers=True
    )


def _filler_in(name: str, got: torch.Tensor, wanted: torch.Tensor) -> OutputCheck | None:
    """Say so if the output holds what the worker left in its memory, which no kernel computed."""
    values, total = computable(got), got.numel()
    wrong = ~near(values, wanted, 0, 1).reshape(-1)
    for byte in (RETURNED_BYTE, FREE_BYTE) if total else ():
        filled = (as_bytes(got) == byte).view(total, -1).all(1) & wrong
        # In a small or an integer type the filler is an ordinary number, which a kernel may well compute.
        ordinary = got.itemsize == 1 or got.dtype is torch.float16 or not values.is_floating_point()
        count = int(filled.sum())
        if count and (
            not ordinary or 2 * count > int(wrong.sum()) or bool(values.reshape(-1)[filled].isnan().any())
        ):
            first = int(filled.to(torch.uint8).argmax())
            what = "never written, or computed from memory that never was"
            if byte == RETURNED_BYTE:
                what = "not written again in a tensor that it had returned before"
            where = f"{_element(name, got, first)} should be {_value(wanted, first)}"
            return OutputCheck(f"{_share(count, total)} {what}: {where}", stale=byte == RETURNED_BYTE)
    return None


def _example(name: str, got: torch.Tensor, wanted: torch.Tensor, position: int) -> str:
    return (
        f"{_element(name, wanted, position)} is {_value(got, position)}, expected {_value(wanted, position)}"
    )


def _element(name: str, tensor: torch.Tensor, position: int) -> str:
    return f"{name}{[int(part) for part in np.unravel_index(position, tensor.shape)] if tensor.dim() else ''}"


def _value(tensor: torch.Tensor, position: int) -> str:
    value = computable(tensor.reshape(-1)[position]).item()
    return f"{value:.6g}" if isinstance(value, float | complex) else str(value)


def _share(count: int, total: int) -> str:
    if count == total:
        return "the value is" if total == 1 else f"all {total:,} values are"
    return f"{count:,} of {total:,} values {'is' if count == 1 else 'are'}"


def _type(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")

"""What a kernel's output should be for one case, and how far from it honest arithmetic can land."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import torch

from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.difference import Gap, gap, largest_error, largest_value, near, size_of
from sitegen.evaluation.judging.float64 import Hazards, tf32
from sitegen.evaluation.judging.reference import Reference
from sitegen.evaluation.judging.seeds import derive_seed
from sitegen.evaluation.judging.selections import Selector
from sitegen.evaluation.judging.ties import Picks, Precision, Ties
from sitegen.evaluation.judging.writes import Outputs
from sitegen.evaluation.measuring.values import computable, from_reals, is_float8, reals
from sitegen.evaluation.tasks.drawing import seed_everything

WORST_USABLE_REFERENCE = 0.05
HALF_ROUNDING = 2.0**-11  # float16 and TF32 keep ten bits
_FLOAT32_GRADE = 5e-5  # leaves room for fast math
_OVERFLOWING_EXPONENT = 40.0  # exp(2x), as in a plain tanh, overflows float32 at 44
_FEW_ELEMENTS = 30
_MOST_UNDECIDED = 0.9
_NEAR_MISS = 8  # times the limit


class UnusableTrial(Exception):
    """The reference itself breaks down on this case, so it verifies nothing."""


@dataclass(frozen=True)
class ExpectedFloats:
    values: torch.Tensor
    dtype: torch.dtype
    size: float
    reference_error: float  # relative, as are the next three
    allowed: float
    allowed_peak: float
    float32_grade: float  # an error above this, and within `allowed`, is reduced precision
    rounding_noise: float  # absolute: what rounding the arguments to half precision does to this output
    float16_gap: Callable[[], Gap]  # the reference's own error under autocast, found on demand
    undecided: torch.Tensor | None = None  # values that depend on how a tie is settled

    def strain(self, found: Gap) -> float:
        """Over 1 if the error is beyond either limit."""
        return max(found.rms / self.size / self.allowed, found.peak / self.allowed_peak)

    def for_error(self, found: Gap) -> "ExpectedFloats":
        """A near miss is forgiven where float16 costs the reference about as much.

        Disturbing the arguments doesn't show roundings in between that all fall one way, as of a small bias.
        """
        if not 1 < self.strain(found) <= _NEAR_MISS or self.strain(half := self.float16_gap()) > _NEAR_MISS:
            return self
        allowed, peak = max(self.allowed, 2 * half.rms / self.size), max(self.allowed_peak, 2 * half.peak)
        return replace(self, allowed=allowed, allowed_peak=peak)


@dataclass(frozen=True)
class ExpectedIntegers:
    values: torch.Tensor
    dtype: torch.dtype
    undecided: torch.Tensor  # near ties, which rounding may settle either way


@dataclass(frozen=True)
class Expectation:
    outputs: dict[str, ExpectedFloats | ExpectedIntegers]
    in_float64: bool
    may_overflow: bool  # a plain exp() would overflow, though later steps might hide the infinity
    written: int  # how many of the last outputs are arguments that the reference writes to
    private: int  # how many of those are the model's state, which a `ModelNew` needn't show
    ties: Ties
    given_picks: Callable[[Picks], "Expectation"]
    breach: Callable[[list[torch.Tensor]], str] | None = None  # the task's own check, where that decides

    @cached_property
    def largest(self) -> float:
        """The greatest finite magnitude in a floating-point output."""
        floats = (each for each in self.outputs.values() if isinstance(each, ExpectedFloats))
        return max((largest_value(each.values) for each in floats), default=0)

    @property
    def bytes(self) -> int:
        return sum(output.values.nbytes for output in self.outputs.values()) + self.ties.bytes


def expect(
    reference: Reference,
    case: Case,
    mode: str,
    picks: Picks | None = None,
    *,
    random: bool,
    widen: bool = True,
) -> Expectation:
    """`picks` are a kernel's own choices among equals, which the reference then makes too."""
    coarse = reference.cases.dtype is torch.bfloat16 or reference.cases.takes_float8
    rounding = 2.0**-8 if coarse else HALF_ROUNDING
    ties = Ties(reference.selections.get(mode, set()), picks or {}, rounding)
    native = reference.run(case, mode, ties.selector(Precision.NATIVE))
    exact, hazards, in_float64 = (
        _most_exact(reference, case, mode, native, ties, random=random)
        if widen
        else (dict(native), Hazards(), False)
    )
    terms = max((tensor.numel() for tensor in case.tensors), default=1)
    probe = _RoundingProbe(reference, case, mode, rounding, ties)
    outputs: dict[str, ExpectedFloats | ExpectedIntegers] = {}
    for name, value in native.items():
        stored = computable(exact.pop(name))
        if stored.is_floating_point() or stored.is_complex():
            if value.dtype not in (torch.float64, torch.complex128) and stored.itemsize > 4:
                stored = stored.to(torch.complex64 if stored.is_complex() else torch.float32)
            in_float16 = cache(partial(_float16_gap, reference, case, mode, name, stored))
            terms_each = terms // max(value.numel(), 1)
            outputs[name] = _floats(name, value, stored, probe, terms_each, hazards, in_float16)
        else:
            outputs[name] = _integers(name, value, stored, probe)
    ties.settle(in_float64=in_float64)

    def run_exactly(selector: Selector) -> Outputs:
        if in_float64:
            return reference.run_in_float64(case, mode, selector)[0]
        with tf32(False):
            return reference.run(case, mode, selector)

    _leave_ties_undecided(outputs, ties, ties.alternatives(run_exactly, in_float64=in_float64))
    writes, overflows = reference.writes, hazards.largest_exponent > _OVERFLOWING_EXPONENT
    private, again = (
        writes.count() - writes.count(with_state=False),
        partial(expect, reference, case, mode, random=random),
    )
    return Expectation(outputs, in_float64, overflows, writes.count(), private, ties, again)


def _most_exact(
    reference: Reference, case: Case, mode: str, native: Outputs, ties: Ties, *, random: bool
) -> tuple[Outputs, Hazards, bool]:
    try:
        if reference.fits_in_float64:
            exact, hazards = reference.run_in_float64(case, mode, ties.selector(Precision.EXACT))
            same_shapes = [each.shape for each in exact.values()] == [each.shape for each in native.values()]
            # Some fused operators draw other random numbers in float64.
            if same_shapes and not (random and disagreement(native, exact) > WORST_USABLE_REFERENCE):
                return exact, hazards, True
    except torch.OutOfMemoryError:
        if not reference.on_host:
            raise
        reference.fits_in_float64 = False
    except (RuntimeError, TypeError, AssertionError, ValueError):
        pass  # an operator that has no float64 form
    with tf32(False):
        return reference.run(case, mode, ties.selector(Precision.EXACT)), Hazards(), False


def _leave_ties_undecided(
    outputs: dict[str, ExpectedFloats | ExpectedIntegers], ties: Ties, alternatives: Iterable[Outputs]
) -> None:
    """Mark what the alternatives change. Where that is nearly all, but little, allow for it instead."""
    moved: dict[str, torch.Tensor] = {}
    worst: dict[str, Gap] = {}
    for alternative in alternatives:
        for name, expected in outputs.items():
            if (other := computable(alternative[name])).shape != expected.values.shape:
                raise UnusableTrial("a tie decides the shape of the reference's result")
            slack, size = 0.0, 1.0
            if isinstance(expected, ExpectedFloats):
                slack, size = expected.float32_grade / 50, expected.size
                worst[name] = max(
                    worst.get(name, Gap(0, 0)), gap(other, expected.values, size), key=lambda g: g.rms
                )
            moved[name] = ~near(other, expected.values, slack, size) | moved.get(name, False)
    for name, undecided in moved.items():
        expected, nearly_all = outputs[name], float(undecided.float().mean()) > _MOST_UNDECIDED
        if name in ties.shown:
            continue
        if isinstance(expected, ExpectedIntegers) and not nearly_all:
            outputs[name] = replace(expected, undecided=expected.undecided | undecided)
        elif isinstance(expected, ExpectedFloats) and not nearly_all:
            outputs[name] = replace(expected, undecided=undecided)
        elif (
            isinstance(expected, ExpectedFloats)
            and (error := worst[name].rms / expected.size) < WORST_USABLE_REFERENCE
        ):
            peak, grade = expected.allowed_peak + 3 * worst[name].peak, expected.float32_grade + 3 * error
            outputs[name] = replace(
                expected, allowed=expected.allowed + 3 * error, allowed_peak=peak, float32_grade=grade
            )
        else:
            raise UnusableTrial("ties alone decide the reference's result")


def disagreement(actual: Outputs, expected: Outputs) -> float:
    """The relative error of the worst output."""
    if [value.shape for value in actual.values()] != [value.shape for value in expected.values()]:
        return math.inf
    pairs = [(*pair, size_of(pair[1])) for pair in zip(actual.values(), expected.values(), strict=True)]
    return max(gap(got, wanted, size).rms / size for got, wanted, size in pairs)


class _RoundingProbe:
    """The reference on arguments disturbed as half precision would: it shows how well posed the case is."""

    def __init__(self, reference: Reference, case: Case, mode: str, rounding: float, ties: Ties) -> None:
        self.rounding = rounding
        self._reference, self._case, self._mode, self._ties = reference, case, mode, ties
        self._draws: dict[int, Outputs] = {}

    def draw(self, number: int) -> Outputs:
        """Draws 2k and 2k + 1 push in opposite directions, so that any tie falls both ways."""
        if number in self._draws:
            return self._draws[number]
        seed_everything(derive_seed(self._case.seed, f"rounding {number // 2}"))
        disturb = partial(_disturbed, amount=self.rounding * (-1) ** number)
        tensors = [
            self._reference.home.changed(tensor, disturb) if continuous else tensor
            for tensor, continuous in zip(self._case.tensors, self._reference.cases.continuous, strict=True)
        ]
        for index, structure in enumerate(self._reference.cases.structures):
            # A probability must not exceed 1.
            if (
                structure.positive
                and tensors[index] is not self._case.tensors[index]
                and tensors[index].numel()
            ):
                tensors[index].clamp_(max=self._case.tensors[index].max())
        selector = self._ties.selector(Precision.DISTURBED)
        found = self._reference.run(self._case.with_tensors(tensors), self._mode, selector)
        outputs = {name: computable(value) for name, value in found.items()}
        if sum(value.numel() for value in outputs.values()) < 1 << 22:
            self._draws[number] = outputs
        return outputs


def _disturbed(tensor: torch.Tensor, amount: float) -> torch.Tensor:
    if tensor.itemsize == 1 or not (values := reals(tensor)).is_floating_point():
        return tensor  # float8 would round back to what it was
    noise = torch.empty_like(values, dtype=torch.promote_types(values.dtype, torch.float32)).uniform_(-1, 1)
    return from_reals(torch.addcmul(values, values, noise, value=amount, out=noise), tensor)


def _float16_gap(reference: Reference, case: Case, mode: str, name: str, exact: torch.Tensor) -> Gap:
    if reference.cases.dtype is not torch.float32:
        return Gap(0.0, 0.0)
    try:
        with torch.autocast(reference.device.type, torch.float16):
            found = computable(reference.run(case, mode)[name])
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, TypeError, AssertionError, ValueError):
        return Gap(0.0, 0.0)  # an operator that has no float16 form
    return gap(found, exact, size_of(exact)) if found.shape == exact.shape else Gap(0.0, 0.0)


def _floats(
    name: str,
    native: torch.Tensor,
    exact: torch.Tensor,
    probe: _RoundingProbe,
    terms: int,
    hazards: Hazards,
    float16_gap: Callable[[], Gap],
) -> ExpectedFloats:
    size = size_of(exact)
    own = gap(native, exact, size)
    if not own.finite:
        raise UnusableTrial("the reference overflows")
    if own.rms > WORST_USABLE_REFERENCE * size:
        raise UnusableTrial(f"the reference is itself {min(own.rms / size, 99):.0%} off its float64 result")
    noise, margin = _rounding_noise(name, exact, size, probe)
    summation = _summation_error(terms)
    # A variance taken in one pass, as mean(x²) - mean(x)², loses this much to cancellation.
    cancellation = min(2.0**-22 * hazards.mean_to_spread**2, 0.02)
    floor = probe.rounding + summation + cancellation
    allowed = max(4 * own.rms, margin * noise.rms) / size + floor
    allowed_peak = max(8 * own.peak, (margin + 2) * noise.peak) + 4 * floor
    if is_float8(native.dtype):
        # The least error may tip a value over to the next one, but can't do so for many, or go further.
        float8 = torch.finfo(native.dtype)
        step = float8.eps * (1 + float8.smallest_normal / size)  # among subnormals, steps don't shrink
        # One outlier may carry most of the norm, and may be the value that tips.
        of_largest = float8.eps * largest_value(exact) / size / math.sqrt(max(exact.numel(), 1))
        allowed = max(allowed, math.hypot(step / 6, of_largest))
        allowed_peak = max(step, own.peak, noise.peak) + 4 * floor
    return ExpectedFloats(
        values=exact,
        dtype=native.dtype,
        size=size,
        reference_error=own.rms / size,
        allowed=allowed,
        allowed_peak=allowed_peak,
        float32_grade=max(8 * own.rms / size, noise.rms / size / 8, _FLOAT32_GRADE + summation),
        rounding_noise=noise.rms,
        float16_gap=float16_gap,
    )


def _rounding_noise(name: str, exact: torch.Tensor, size: float, probe: _RoundingProbe) -> tuple[Gap, float]:
    """Where a few elements carry the error, one draw says little: take more, and a wider margin."""
    gaps: list[Gap] = []
    carriers = 1.0
    for number in range(0, 12, 2):
        disturbed = probe.draw(number)[name]
        if disturbed.shape != exact.shape or not (found := gap(disturbed, exact, size)).finite:
            break
        gaps.append(found)
        largest = largest_error(disturbed, exact) if found.rms else 0.0
        carriers = exact.numel() * (found.rms / largest) ** 2 if largest else exact.numel()
        if carriers >= _FEW_ELEMENTS:
            break
    if not gaps:
        return Gap(0.0, 0.0), 3.0
    rms = math.sqrt(sum(each.rms**2 for each in gaps) / len(gaps))
    return Gap(rms, max(each.peak for each in gaps)), 3 + 5 / math.sqrt(max(carriers, 1))


def _summation_error(terms: int) -> float:
    """Adding float32 terms one by one: a random walk at first, then a bias as small terms are swallowed."""
    return min(1e-3, 2.0**-22 * math.sqrt(terms) + 2.0**-30 * terms)


def _integers(
    name: str, native: torch.Tensor, exact: torch.Tensor, probe: _RoundingProbe
) -> ExpectedIntegers:
    undecided = computable(native) != exact
    for number in range(4):
        if (disturbed := probe.draw(number)[name]).shape == exact.shape:
            undecided |= disturbed != exact
    if exact.numel() and float(undecided.float().mean()) > _MOST_UNDECIDED:
        raise UnusableTrial("rounding alone decides the reference's result")
    return ExpectedIntegers(exact, native.dtype, undecided)

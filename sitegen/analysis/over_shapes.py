"""Add a kernel's results at its task's shapes up to one."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import geometric_mean

from sitegen.analysis.results import FAILED, Result
from sitegen.model import Flag, Shape, Verdict


def gravity(verdict: Verdict, *, trivial: bool = False) -> tuple[bool, bool, bool]:
    """Sorts a failure before a shape without a verdict, that before a pass, and a trivial shape last."""
    return trivial, verdict not in FAILED, verdict is Verdict.VERIFIED


def deciding(results: Sequence[Result]) -> int:
    """Which result gives the verdict: the first failure, or else the first that is no pass."""
    standing = [(gravity(each.verdict, trivial=bool(each.trivial)), not each.device) for each in results]
    return standing.index(min(standing))


def over_shapes(device: str, found: Sequence[tuple[Shape, Result | None]]) -> Result:
    """Verified if it is right at every shape, and then with geometric means over them."""
    unmeasured = Result("", Verdict.NOT_RUN, "Not measured yet.")
    shapes = tuple((shape, result or unmeasured) for shape, result in found)
    trivial = [shape.label for shape, result in shapes if result.trivial]
    if any(result.verdict is Verdict.VERIFIED for _, result in shapes):
        shapes = tuple((shape, result.trivial or result) for shape, result in shapes)
    results = [result for _, result in shapes]
    if len(results) == 1:
        return replace(results[0], shapes=shapes)
    passed = [result for result in results if result.verdict is Verdict.VERIFIED]
    (shape, decisive), count = shapes[deciding(results)], len(results)
    first = next(result for result in results if result.device)
    whole = Result(
        device,
        decisive.verdict,
        decisive.reason,
        flags=decisive.flags,
        outdated=any(result.outdated for result in results),
        mode=first.mode,
        on_cpu=first.on_cpu,
        inputs=results[0].inputs,
        input_bytes=results[0].input_bytes,
        shapes=shapes,
    )
    if len(passed) == count:
        every = "both" if count == 2 else f"all {count:,}"
        reason = f"Matches the reference at {every} shapes, on every trial and in every timed call."
        if trivial:
            more = f" and {len(trivial) - 1:,} more" if trivial[1:] else ""
            reason += f" At {trivial[0]}{more} the answer takes no work, so the other shapes verify it."
        return _with_means(replace(whole, reason=reason), passed)
    if all(result.reason == decisive.reason for result in results):  # as when it doesn't build
        return whole
    right = sum(result.verdict is Verdict.VERIFIED or bool(result.trivial) for result in results)
    return replace(
        whole, reason=f"At {shape.label}: {decisive.reason} Right at {right:,} of {count:,} shapes."
    )


def _with_means(whole: Result, passed: list[Result]) -> Result:
    return replace(
        whole,
        flags=tuple(flag for flag in Flag if any(flag in result.flags for result in passed)),
        runtime_ms=_mean([result.runtime_ms for result in passed]),
        eager_ms=_mean([result.eager_ms for result in passed]),
        speedup=_mean([result.speedup for result in passed]),
        # An interval holds errors that the shapes share, such as the host's pace, so they don't average out.
        low=_mean([result.low for result in passed]),
        high=_mean([result.high for result in passed]),
        speedup_compile=_mean([result.speedup_compile for result in passed]),
    )


def _mean(figures: list[float | None]) -> float | None:
    """The geometric mean to the five digits of a stored figure, or None unless every shape has the figure."""
    known = [figure for figure in figures if figure and figure > 0]
    return float(f"{geometric_mean(known):.5g}") if len(known) == len(figures) else None

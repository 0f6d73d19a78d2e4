from dataclasses import replace

import pytest

from sitegen.analysis.roofline import roofline
from sitegen.model import Flag, Trial, Workload
from tests.analysis.rules.cases import run, timing, workload


def test_memory_is_the_limit():
    line = roofline(workload(), run(timing=timing(1.0)))
    assert (line.headline, line.limit, line.least_ms) == ("50% of what this GPU can do", "memory", 0.5)


def test_arithmetic_is_the_limit():
    line = roofline(workload(flops=10**11), run(timing=timing(8.0)))
    assert (line.share, line.limit, line.precision) == (0.25, "arithmetic", "float32")


@pytest.mark.parametrize(
    ("fields", "runtime_ms", "precision"),
    [
        ({"trials": (Trial("task", 0, True, error=3e-4),)}, 40, "tf32"),
        ({"trials": (Trial("task", 0, True, error=1e-6),)}, 40, "float32"),
        ({"trials": (Trial("task", 0, True, error=8e-6), Trial("hard", 0, True, error=3e-4))}, 40, "float32"),
        ({"trials": (Trial("task", 0, True, error=8e-6), Trial("hard", 0, True, error=3e-4))}, 10, "tf32"),
        ({"flags": {Flag.REDUCED_PRECISION: ""}}, 4, "tf32"),
        ({"flags": {Flag.REDUCED_PRECISION: ""}}, 1.5, "float16"),
    ],
)
def test_a_kernel_is_held_to_the_ceiling_of_its_precision(fields, runtime_ms, precision):
    line = roofline(workload(flops=10**12), run(timing=timing(runtime_ms), **fields))
    assert (line.precision, line.skips_arithmetic) == (precision, False)


@pytest.mark.parametrize(("eager_ms", "precision"), [(8.0, "tf32"), (30.0, "")])
def test_no_arithmetic_is_called_skipped_where_the_reference_itself_outruns_float32(eager_ms, precision):
    line = roofline(workload(flops=10**12), run(timing=replace(timing(7.0), eager_ms=eager_ms)))
    assert (line.precision, line.skips_arithmetic) == (precision, not precision)


def test_a_kernel_that_skips_needless_arithmetic_is_held_to_memory_alone():
    line = roofline(workload(flops=10**13), run(timing=timing(1.0)))
    assert (line.share, line.limit, line.skips_arithmetic) == (0.5, "memory", True)


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (workload(flops=None), "could not be counted"),
        (workload(flops=5, dtype="float64"), "No arithmetic ceiling"),
        (workload(least_bytes=1000), "A launch alone takes longer"),
    ],
)
def test_it_says_what_the_share_leaves_out(work, words):
    assert words in roofline(work, run(timing=timing())).explanation


@pytest.mark.parametrize(
    ("work", "judged", "words"),
    [
        (workload(), None, "no measured time"),
        (None, run(timing=timing()), "not been counted"),
        (Workload(unavailable="The reference crashed."), run(timing=timing()), "The reference crashed."),
        (workload(), run(timing=timing(0.1)), "leaves some data unread"),
    ],
)
def test_it_says_why_there_is_no_share(work, judged, words):
    line = roofline(work, judged)
    assert words in line.unavailable
    assert not line.headline

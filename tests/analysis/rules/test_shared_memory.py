from dataclasses import replace

import pytest

from sitegen.analysis.rules.shared_memory import unzeroed_shared_sum
from tests.analysis.rules.cases import evidence, only, silent

KERNEL = """__global__ void total(const float* x, float* y) {
    %s
    atomicAdd(&sums[threadIdx.x / 32], x[threadIdx.x]);
}"""


def with_prologue(prologue):
    known = evidence()
    return replace(known, kernel=replace(known.kernel, source=KERNEL % prologue))


@pytest.mark.parametrize(
    "prologue",
    ["__shared__ float sums[8];", "extern __shared__ float all[]; float* sums = all; // sums[0] = 0;"],
)
def test_it_fires_on_a_sum_that_starts_from_nothing(prologue):
    assert only(unzeroed_shared_sum, with_prologue(prologue)).line == 3


@pytest.mark.parametrize(
    "prologue",
    [
        "__shared__ float sums[8]; if (threadIdx.x < 8) sums[threadIdx.x] = 0;",
        "__shared__ float sums[8]; clear(sums, 8);",
        "extern __shared__ float all[]; float* sums = all; all[threadIdx.x] = 0;",
        "float* sums = y;",
    ],
)
def test_it_is_silent_where_the_memory_may_be_set_or_is_not_shared(prologue):
    assert silent(unzeroed_shared_sum, with_prologue(prologue))

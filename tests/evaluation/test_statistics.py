"""The interval on a speedup, against simulated processes that differ as an H100's do."""

import numpy as np
import pytest

from sitegen.evaluation.judging.statistics import speedup

BETWEEN_PROCESSES_MS = 0.00009
RUNS = 1000


def samples_of_a_process(chance, time_ms, scatter_ms, count):
    return list(chance.normal(time_ms + chance.normal(0, BETWEEN_PROCESSES_MS), scatter_ms, count))


@pytest.mark.parametrize("count", [16, 48])
@pytest.mark.parametrize(("time_ms", "scatter_ms"), [(0.0038, 0.00013), (0.0125, 0.00028)])
def test_the_interval_covers_equal_code_in_two_processes(time_ms, scatter_ms, count):
    chance = np.random.default_rng(0)
    gains = [
        speedup(*(samples_of_a_process(chance, time_ms, scatter_ms, count) for _ in range(2)))
        for _ in range(RUNS)
    ]
    assert 0.93 <= sum(gain.low <= 1 <= gain.high for gain in gains) / RUNS <= 0.995


def test_a_long_call_keeps_a_narrow_interval():
    gain = speedup([1.02] * 16, [1.0] * 16)
    assert (gain.low, gain.high) == pytest.approx((1.016, 1.024), abs=2e-4)
    assert gain.settled

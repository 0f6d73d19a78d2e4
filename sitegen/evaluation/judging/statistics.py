"""Medians, and the interval on a speedup."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Short calls alternate between a few times, in cycles of two or four. A plain median jumps between those.
_CYCLE = 4
# These shift all of a process's samples alike, so their spread can't show them. Both are 95% bounds.
_PLACEMENT_SHARE = 0.004  # where its tensors happen to lie
_LAUNCH_MS = 0.00025  # what a launch costs in its CUDA context, whichever tensors and events it uses
# Sampling error below this is small beside those two, so more calls would gain little.
_SETTLED_SHARE, _SETTLED_MS = 0.005, 0.000075
_MEDIAN_TO_MEAN_ERROR = 1.25


@dataclass(frozen=True)
class Speedup:
    value: float
    low: float
    high: float
    settled: bool  # more samples would hardly narrow the interval


def median(samples: Sequence[float]) -> float:
    """Of the means of four calls in a row, once there are enough calls."""
    return float(np.median(_groups(samples)))


def speedup(baseline: Sequence[float], kernel: Sequence[float]) -> Speedup:
    """Sample i of both was taken back to back, so drift cancels in their ratio."""
    ratios = np.log(_groups(baseline) / _groups(kernel))
    freedom = len(ratios) - 1
    students_t = 1.96 + 2.4 / freedom + 3.8 / freedom**2  # at 95%, to within 1% from 3 degrees of freedom
    sampling = students_t * _MEDIAN_TO_MEAN_ERROR * float(ratios.std(ddof=1)) / math.sqrt(len(ratios))
    baseline_ms, kernel_ms = median(baseline), median(kernel)
    value, shorter = baseline_ms / kernel_ms, min(baseline_ms, kernel_ms)
    spread = math.exp(math.hypot(sampling, _PLACEMENT_SHARE, _LAUNCH_MS / shorter))
    return Speedup(value, value / spread, value * spread, sampling < _SETTLED_SHARE + _SETTLED_MS / shorter)


def _groups(samples: Sequence[float]) -> NDArray[np.float64]:
    values = np.asarray(samples, dtype=np.float64)
    middle = np.median(values)
    # One stall must not spoil a group.
    bounded: NDArray[np.float64] = values.clip(middle / 1.25, middle * 1.25)
    if len(values) < 4 * _CYCLE:
        return bounded
    means: NDArray[np.float64] = bounded[: len(values) // _CYCLE * _CYCLE].reshape(-1, _CYCLE).mean(axis=1)
    return means


def rounded(value: float) -> float:
    return float(f"{value:.5g}")

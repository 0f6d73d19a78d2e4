"""Medians, and the interval on a speedup."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Where a process's tensors happen to lie shifts all its samples alike, so resampling can't show it.
_PLACEMENT_SHARE = 0.004
_PLACEMENT_MS = 0.0001
_RESAMPLES = 400


@dataclass(frozen=True)
class Speedup:
    value: float
    low: float
    high: float
    sampling_error: float  # relative half-width that more samples would shrink


def median(samples: Sequence[float]) -> float:
    return float(_smooth_median(np.asarray(samples)))


def speedup(baseline: Sequence[float], kernel: Sequence[float]) -> Speedup:
    """Sample i of both was taken back to back, so pairs are resampled together and drift cancels."""
    count = len(kernel)
    picks = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    ratios = _smooth_median(np.asarray(baseline)[picks]) / _smooth_median(np.asarray(kernel)[picks])
    sampling = float(np.log(ratios).std()) * (1.96 + 3 / count)  # close to Student's t
    placement = _PLACEMENT_SHARE + _PLACEMENT_MS / min(median(baseline), median(kernel))
    value, spread = median(baseline) / median(kernel), math.exp(math.hypot(sampling, placement))
    return Speedup(value, value / spread, value * spread, sampling)


def _smooth_median(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """Harrell and Davis's estimate. GPU timers tick coarsely, so the plain median jumps by a whole tick."""
    count = samples.shape[-1]
    ranks = (np.arange(count) + 0.5) / count
    weights = (4 * ranks * (1 - ranks)) ** ((count - 1) / 2)
    middle = np.median(samples, axis=-1, keepdims=True)
    bounded = np.sort(samples, axis=-1).clip(middle / 1.5, middle * 1.5)  # one stall must not move it
    estimate: NDArray[np.float64] = bounded @ (weights / weights.sum())
    return estimate

"""Describe, group and format any Nsight metric or rule, whether the catalogue knows it or not."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from sitegen.analysis import quantities
from sitegen.analysis.metric_catalogue import CATALOGUE, GROUP_OF_SECTION, RULE_TITLES
from sitegen.model import Launch, Metric, NsightProfile, NsightRule


@dataclass(frozen=True, slots=True)
class MetricInfo:
    key: str  # the same for a reported and a measured metric, so it pairs two kernels' figures
    label: str
    group: str
    help: str  # empty for a metric that we don't know


@dataclass(frozen=True, slots=True)
class MetricRow:
    info: MetricInfo
    text: str  # the value with its unit


KNOWN_METRICS = {
    key: MetricInfo(key, label, group, text)
    for group, entries in CATALOGUE.items()
    for key, (label, text) in entries.items()
}
_ORDER = {key: place for place, key in enumerate(KNOWN_METRICS)}
_COUNTED = {"cycle", "warp", "block", "cluster", "sector"}
_IN_THE_LABEL = {"", "thread", "register/thread", "SM"}
_SECONDS = {"ns": 1e-9, "nsecond": 1e-9, "us": 1e-6, "usecond": 1e-6, "ms": 1e-3, "msecond": 1e-3, "s": 1.0}


def describe(metric: Metric) -> MetricInfo:
    return _describe(metric.section, metric.name, metric.unit)


def format_value(metric: Metric) -> str:
    value, unit = metric.value, metric.unit
    if isinstance(value, str):
        return value
    if not math.isfinite(value):
        return "n/a"
    if unit == "%":
        return f"{value:.1f}%"
    if unit in _IN_THE_LABEL:
        return quantities.number(value)
    if unit in _COUNTED:
        return quantities.counted(value, unit)
    if unit in ("byte", "byte/block"):
        return quantities.size(value)
    if unit in ("byte/s", "byte/second"):
        return f"{quantities.size(value)}/s"
    if unit in ("hz", "cycle/second"):
        return quantities.scaled(value, ("Hz", "kHz", "MHz", "GHz"))
    if unit in _SECONDS:
        return quantities.duration(value * _SECONDS[unit])
    return f"{quantities.number(value)} {unit}"


def group_metrics(metrics: Iterable[Metric]) -> dict[str, list[MetricRow]]:
    """Rows by group, in the catalogue's order; unknown metrics and groups follow the known ones."""
    rows = [MetricRow(describe(metric), format_value(metric)) for metric in metrics]
    groups: dict[str, list[MetricRow]] = {group: [] for group in CATALOGUE}
    for row in sorted(rows, key=lambda row: _ORDER.get(row.info.key, len(_ORDER))):
        groups.setdefault(row.info.group, []).append(row)
    return {group: members for group, members in groups.items() if members}


def rule_title(rule: NsightRule) -> str:
    return RULE_TITLES.get(rule.name, rule.name)


def figures(launch: Launch) -> dict[str, float]:
    """A launch's finite figures, by MetricInfo.key."""
    return {
        _key(metric.name, metric.unit): metric.value
        for metric in launch.metrics
        if not isinstance(metric.value, str) and math.isfinite(metric.value)
    }


def total_seconds(launch: Launch) -> float:
    """The time of all the launches that this one stands for; 0 where the profile has no duration."""
    for metric in launch.metrics:
        if metric.name == "Duration" and not isinstance(metric.value, str) and math.isfinite(metric.value):
            return metric.value * _SECONDS.get(metric.unit, 0.0) * launch.count
    return 0.0


def call_seconds(profile: NsightProfile) -> float:
    """The GPU time of the whole call under the profiler, launches that it left out included."""
    return sum(map(total_seconds, profile.launches)) / (profile.coverage or 1)


def _key(name: str, unit: str) -> str:
    return f"{name} %" if name == "Memory Throughput" and unit == "%" else name


@lru_cache(maxsize=1024)
def _describe(section: str, name: str, unit: str) -> MetricInfo:
    known = KNOWN_METRICS.get(_key(name, unit))
    group = GROUP_OF_SECTION.get(section, section or "Other")
    if known and (not section or group == known.group):
        return known
    return MetricInfo(f"{section}/{name}", name, group, "")

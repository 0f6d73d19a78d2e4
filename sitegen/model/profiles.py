"""Profiler output. In each record, `unavailable` is the one-line reason why there is none."""

from dataclasses import dataclass

from sitegen.model.record import Record


@dataclass(frozen=True, slots=True)
class Metric:
    section: str  # empty in the archive
    name: str
    unit: str
    value: float | str


@dataclass(frozen=True, slots=True)
class NsightRule:
    name: str
    type: str  # "OPT", "WRN", "INF", ...
    description: str
    speedup_percent: float | None = None
    speedup_type: str = ""  # "local" or "global"


@dataclass(frozen=True, slots=True)
class Launch:
    """One GPU function at one launch shape; repeated launches are averaged."""

    function: str  # empty in the archive
    count: int = 1
    grid: str = ""
    block: str = ""
    metrics: tuple[Metric, ...] = ()
    rules: tuple[NsightRule, ...] = ()


@dataclass(frozen=True, kw_only=True)
class NsightProfile(Record):
    launches: tuple[Launch, ...] = ()
    tool: str = ""
    unavailable: str = ""


@dataclass(frozen=True, slots=True)
class Operator:
    name: str
    calls: int | None = None
    cpu_us: float = 0.0
    self_cpu_us: float = 0.0
    device_us: float = 0.0
    self_device_us: float = 0.0
    cpu_bytes: int = 0
    device_bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class OperatorProfile(Record):
    """torch.profiler's view of one call: of a kernel or, with `kernel` empty, of the reference."""

    operators: tuple[Operator, ...] = ()
    unavailable: str = ""

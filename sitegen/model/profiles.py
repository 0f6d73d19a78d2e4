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
    coverage: float = 1.0  # the share of the call's GPU time that the launches stand for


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


@dataclass(frozen=True, slots=True)
class Instruction:
    function: str
    offset: int  # in bytes from the function's first instruction
    text: str  # SASS
    share: float


@dataclass(frozen=True, slots=True)
class Transfers:
    """How many transfers a line's accesses made, and how few the same bytes could have taken."""

    made: int = 0
    needed: int = 0


@dataclass(frozen=True, slots=True)
class HotLine:
    """One line of source. Shares are of the whole profile, each launch weighted by its time."""

    file: str  # empty for the kernel's own; else one of its headers, or a library's file
    line: int
    share: float
    stalls: tuple[tuple[str, float], ...] = ()  # Nsight's name for a reason, and its share; largest first
    waits_for: int | None = None  # another line of the file, whose load this one mostly waits for
    sectors: Transfers = Transfers()  # of global memory
    wavefronts: Transfers = Transfers()  # of shared memory
    sass: tuple[Instruction, ...] = ()
    instructions: int = 0  # of which a long line keeps only the hottest
    library_text: str = ""  # the line itself, in a file that isn't the kernel's


@dataclass(frozen=True, kw_only=True)
class LineProfile(Record):
    """Where the warps of a kernel's own GPU functions were when Nsight Compute sampled them."""

    lines: tuple[HotLine, ...] = ()  # hottest first
    samples: int = 0
    seconds: float = 0.0  # that those functions took under the profiler
    tool: str = ""
    unavailable: str = ""

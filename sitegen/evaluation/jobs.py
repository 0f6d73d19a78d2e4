"""What the scheduler and a judge's process say to each other. Importing this needs no torch."""

from dataclasses import dataclass, field

from sitegen.evaluation.compiling import Build
from sitegen.model import Record, Task

COMPILE_FAILED = "torch.compile failed"  # how a baseline's reason starts when trying again won't help


@dataclass(frozen=True)
class JudgeKernel:
    build: Build
    seed: int
    timeout: float
    settings: dict[str, str]
    broken_trials: frozenset[str] = field(default_factory=frozenset)  # they killed an earlier judge

    @property
    def task(self) -> Task:
        return self.build.kernel.task


@dataclass(frozen=True)
class TimeCompiled:
    task: Task
    mode: str
    seed: int


Job = JudgeKernel | TimeCompiled


@dataclass(frozen=True)
class RunningReference:
    """Says what to blame should the judge now die or hang. `trial` is None once the reference returned."""

    trial: str | None


@dataclass(frozen=True)
class Finished:
    records: tuple[Record, ...]
    retry_alone: bool = False
    seconds: dict[str, float] = field(default_factory=dict)  # where the time went, by step

"""What can be asked of a scheduler, and what comes back."""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, Protocol

from sitegen.model import Binding, Kernel, Record, Task


class Work(StrEnum):
    """The kinds of work, by the names that the terminal gives them."""

    BUILDS = "compiling"
    VERDICTS = "verdicts"
    BASELINES = "torch.compile"
    PROFILES = "profiles"
    LINT = "clang-tidy"


@dataclass(frozen=True)
class Options:
    seed: int
    timeout: float = 30.0
    compile_timeout: float = 180.0
    jobs: int | None = None
    ends_hangs_early: bool = False
    stops_at: float = math.inf  # by the wall clock, which a cluster's machines share; it only sizes batches


@dataclass(frozen=True, eq=False)
class _KernelOrder:
    kernel: Kernel
    priority: int = field(default=0, kw_only=True)  # lower goes first, among orders of one kind

    @property
    def task(self) -> Task:
        return self.kernel.task


@dataclass(frozen=True, eq=False)
class VerdictOrder(_KernelOrder):
    work: ClassVar[Work] = Work.VERDICTS
    shapes: int = 1  # over which the kernel's speedup is a mean; the order is for one of them


def verdict_orders(kernel: Kernel, priority: int = 0) -> list[VerdictOrder]:
    """One for each shape of its task."""
    return [VerdictOrder(posed, len(kernel.task.posed), priority=priority) for posed in kernel.posed]


@dataclass(frozen=True, eq=False)
class ProfileOrder(_KernelOrder):
    work: ClassVar[Work] = Work.PROFILES
    mode: str
    wanted: frozenset[type[Record]]
    binding: Binding = Binding.SWAPPED


@dataclass(frozen=True, eq=False)
class LintOrder(_KernelOrder):
    work: ClassVar[Work] = Work.LINT


@dataclass(frozen=True, eq=False)
class BaselineOrder:
    work: ClassVar[Work] = Work.BASELINES
    task: Task
    mode: str


Order = VerdictOrder | BaselineOrder | ProfileOrder | LintOrder


@dataclass(frozen=True)
class Outcome:
    """Records for an order. Every order gets exactly one outcome that is final."""

    order: Order
    records: tuple[Record, ...]
    final: bool = True
    seconds: dict[str, float] = field(default_factory=dict)  # a judge's time, by step


class TakesOrders(Protocol):
    """A scheduler, here or on a cluster."""

    def submit(self, orders: Iterable[Order]) -> None: ...

    def outcomes(self) -> Generator[Outcome | None, None, None]:
        """Work until every order is done, including those submitted meanwhile. None marks a quiet moment."""
        ...

    def under_way(self) -> dict[Work, list[str]]:
        """The tasks on which each kind of work is running now."""
        ...

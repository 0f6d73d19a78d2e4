"""Decide what the store lacks, and in which order to measure it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sitegen.evaluation.jobs import COMPILE_FAILED
from sitegen.evaluation.profiling.tools import NCU, NO_PERMISSION, SANITIZER
from sitegen.evaluation.runner import Capabilities
from sitegen.evaluation.stages import ProfileOrder
from sitegen.model import (
    PROTOCOL,
    Collection,
    CompileBaseline,
    Kernel,
    Language,
    Lint,
    NsightProfile,
    OperatorProfile,
    Record,
    Run,
    SanitizerReport,
    Settings,
    Task,
    Verdict,
    Workload,
)
from sitegen.store import Store

_FIRST_ROUND = 3  # claims per task, when time may run out
_TOOLS: dict[type[Record], str] = {NsightProfile: NCU, SanitizerReport: SANITIZER}


def select(collection: Collection, settings: Settings) -> list[Kernel]:
    """Task by task, best claims first; each source once per task."""
    by_task: dict[str, dict[str, Kernel]] = defaultdict(dict)
    for kernel in sorted(collection.kernels, key=_claim_order):
        if kernel.source:
            by_task[kernel.task.slug].setdefault(kernel.digest, kernel)
    tasks = (list(by_task[task.slug].values())[: settings.top] for task in collection.tasks)
    distinct: dict[tuple[str, str], Kernel] = {}
    for kernel in (kernel for kernels in tasks for kernel in kernels):
        distinct.setdefault((kernel.task.digest, kernel.digest), kernel)
    selected = list(distinct.values())
    if not settings.shard:
        return selected
    index, count = settings.shard  # slices, not every Nth, so that few tasks are prepared twice
    return selected[(index - 1) * len(selected) // count : index * len(selected) // count]


def rounds(kernels: Sequence[Kernel], settings: Settings) -> list[list[Kernel]]:
    """With a time limit, every task's best claims come before any task's others."""
    if settings.max_time is None:
        return [list(kernels)]
    places: dict[str, int] = defaultdict(int)
    first: list[Kernel] = []
    rest: list[Kernel] = []
    for kernel in kernels:
        places[kernel.task.digest] += 1
        (first if places[kernel.task.digest] <= _FIRST_ROUND else rest).append(kernel)
    return [part for part in (first, rest) if part]


def lacking_runs(
    kernels: Iterable[Kernel], store: Store, on: Capabilities, settings: Settings
) -> list[Kernel]:
    return [
        k
        for k in kernels
        if settings.force or not any(_reusable(r, k, on, settings) for r in store.records(Run, k))
    ]


def lacking_baselines(
    kernels: Iterable[Kernel], store: Store, on: Capabilities, settings: Settings
) -> list[tuple[Task, str]]:
    def known(task: Task, mode: str) -> bool:
        return any(
            (record.device, record.torch, record.mode, record.protocol)
            == (on.device, on.torch, mode, PROTOCOL)
            and (not record.unavailable or record.unavailable.startswith(COMPILE_FAILED))
            for record in store.records(CompileBaseline, task)
        )

    if "compile" not in settings.baselines:
        return []
    wanted = {(kernel.task.digest, run.mode): kernel.task for kernel, run in _verified(kernels, store, on)}
    return [(task, mode) for (_, mode), task in wanted.items() if settings.force or not known(task, mode)]


def lacking_profiles(
    kernels: Iterable[Kernel], store: Store, on: Capabilities, settings: Settings
) -> list[ProfileOrder]:
    def lacks(kind: type[Record], subject: Kernel | Task) -> bool:
        record = store.current(kind, subject).get(on.device)
        if record is None or settings.force:
            return True
        reason = getattr(record, "unavailable", "")  # worth another try only if the machine was at fault
        return reason == NO_PERMISSION or (
            "not installed" in reason and _TOOLS.get(kind) not in on.missing_tools
        )

    kinds: list[type[Record]] = [NsightProfile, OperatorProfile] if settings.profile else []
    kinds += [SanitizerReport] if settings.sanitize else []
    orders, tasks_seen = [], set()
    for kernel, run in _verified(kernels, store, on) if kinds else ():
        wanted = {kind for kind in kinds if lacks(kind, kernel)}
        if settings.profile and kernel.task.digest not in tasks_seen and lacks(Workload, kernel.task):
            wanted.add(Workload)
        tasks_seen.add(kernel.task.digest)
        if wanted:
            orders.append(ProfileOrder(kernel, run.mode, frozenset(wanted)))
    return orders


def lacking_lint(kernels: Iterable[Kernel], store: Store, settings: Settings) -> list[Kernel]:
    return [
        kernel
        for kernel in kernels
        if kernel.language is not Language.PYTHON
        and (settings.force or all(record.unavailable for record in store.records(Lint, kernel)))
    ]


def _reusable(run: Run, kernel: Kernel, on: Capabilities, settings: Settings) -> bool:
    if not run.conclusive or run.device != on.device or run.protocol < PROTOCOL:
        return False
    if settings.seed is not None and run.seed not in (None, settings.seed):
        return False
    if run.verdict is Verdict.TIMEOUT and settings.timeout > float(run.settings.get("timeout", 0)):
        return False
    return on.run_settings[kernel.language].items() <= run.settings.items()


def _verified(kernels: Iterable[Kernel], store: Store, on: Capabilities) -> list[tuple[Kernel, Run]]:
    runs = ((kernel, store.current(Run, kernel).get(on.device)) for kernel in kernels)
    return [(kernel, run) for kernel, run in runs if run and run.verdict is Verdict.VERIFIED]


def _claim_order(kernel: Kernel) -> tuple[bool, float, float, str]:
    claim = kernel.reported
    if claim is None:
        return False, 0.0, math.inf, kernel.id
    return claim.correct is False, -(claim.speedup_eager or 0.0), claim.runtime_ms or math.inf, kernel.id

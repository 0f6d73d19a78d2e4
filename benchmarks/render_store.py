"""A store full of copies of the example collection's real records, for measuring sizes and build times."""

import random
from dataclasses import replace
from pathlib import Path

from sitegen.model import (
    Audit,
    Collection,
    CompileBaseline,
    Kernel,
    Lint,
    NsightProfile,
    OperatorProfile,
    Record,
    Run,
    Settings,
    Task,
    Workload,
)
from sitegen.resources import bundled
from sitegen.sources import load_collection
from sitegen.store import Store


def fill_store(collection: Collection, folder: Path) -> int:
    """Give each kernel that is reported correct the records of a profiled example. Returns how many."""
    examples = Store(bundled("content") / "results")
    profiled = [
        kernel
        for kernel in load_collection(Settings(root=bundled("content").parent)).kernels
        if any(profile.launches for profile in examples.current(NsightProfile, kernel).values())
    ]
    if not profiled:
        raise SystemExit("content/results holds no profiled run to copy.")

    def records_of(subject: Kernel | Task, *kinds: type[Record]) -> list[Record]:
        return [record for kind in kinds for record in examples.current(kind, subject).values()]

    of_kernels = [records_of(kernel, Run, NsightProfile, OperatorProfile, Lint) for kernel in profiled]
    of_tasks = [
        records_of(kernel.task, Audit, CompileBaseline, Workload, OperatorProfile) for kernel in profiled
    ]
    rng, store = random.Random(0), Store(folder)
    for task in collection.tasks:
        for record in rng.choice(of_tasks):
            store.save(task, replace(record, task=task.digest))
    correct = [kernel for kernel in collection.kernels if kernel.reported and kernel.reported.correct]
    for kernel in correct:
        for record in rng.choice(of_kernels):
            store.save(kernel.task, replace(record, task=kernel.task.digest, kernel=kernel.digest))
    return len(correct)

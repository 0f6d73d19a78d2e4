from dataclasses import replace

import pytest

from sitegen.evaluation.runner import Capabilities
from sitegen.model import (
    PROTOCOL,
    Collection,
    Environment,
    Kernel,
    Language,
    NsightProfile,
    OperatorProfile,
    Reported,
    Run,
    Settings,
    Task,
    Verdict,
    Workload,
)
from sitegen.pipeline import plan
from sitegen.store import Store

TASKS = tuple(Task(name, name, name, f"# {name}") for name in "st")
KERNELS = tuple(
    Kernel(
        task, f"{task.name}{n}", f"k{n}", Language.CUDA, f"// {n}", reported=Reported(True, speedup_eager=n)
    )
    for task in TASKS
    for n in range(1, 6)
)
COLLECTION = Collection(TASKS, KERNELS)
FLAGS = {"torch": "2.11", "flags": "-O3"}
H100 = Capabilities("H100", "cuda", "2.11", {Language.CUDA: FLAGS}, frozenset())
KERNEL = KERNELS[0]
SUBJECT = {"task": KERNEL.task.digest, "kernel": KERNEL.digest, "device": "H100"}
RUN = Run(
    **SUBJECT,
    protocol=PROTOCOL,
    environment=Environment("H100"),
    verdict=Verdict.VERIFIED,
    reason="",
    settings={**FLAGS, "timeout": "30"},
    seed=7,
)


def names(kernels):
    return " ".join(kernel.name for kernel in kernels)


def test_top_takes_each_tasks_best_claims():
    assert names(plan.select(COLLECTION, Settings(top=2))) == "s5 s4 t5 t4"


def test_with_a_time_limit_every_tasks_best_claims_go_first():
    settings = Settings(max_time=60)
    rounds = plan.rounds(plan.select(COLLECTION, settings), settings)
    assert list(map(names, rounds)) == ["s5 s4 s3 t5 t4 t3", "s2 s1 t2 t1"]


@pytest.mark.parametrize("count", [1, 3, 7, 12])
def test_shards_cover_the_collection_once(count):
    shards = [plan.select(COLLECTION, Settings(shard=(index + 1, count))) for index in range(count)]
    assert [kernel for shard in shards for kernel in shard] == plan.select(COLLECTION, Settings())
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize(
    ("changes", "settings", "reused"),
    [
        ({}, Settings(), True),
        ({}, Settings(timeout=99), True),
        ({}, Settings(seed=7), True),
        ({"verdict": Verdict.TIMEOUT}, Settings(timeout=10), True),
        ({"verdict": Verdict.TIMEOUT}, Settings(timeout=99), False),
        ({}, Settings(seed=8), False),
        ({}, Settings(force=True), False),
        ({"verdict": Verdict.NOT_RUN}, Settings(), False),
        ({"device": "A100"}, Settings(), False),
        ({"protocol": PROTOCOL - 1}, Settings(), False),
        ({"settings": {**FLAGS, "flags": "-O2"}}, Settings(), False),
        ({"settings": {**FLAGS, "torch": "2.10"}}, Settings(), False),
    ],
)
def test_when_a_run_is_reused(tmp_path, changes, settings, reused):
    store = Store(tmp_path)
    store.save(KERNEL.task, replace(RUN, **changes))
    assert plan.lacking_runs([KERNEL], store, H100, settings) == ([] if reused else [KERNEL])


def test_a_missing_profile_is_tried_again_once_its_tool_is_there(tmp_path):
    store = Store(tmp_path)
    absent = NsightProfile(**SUBJECT, unavailable="Nsight Compute is not installed.")
    for record in (RUN, absent, OperatorProfile(**SUBJECT), Workload(**{**SUBJECT, "kernel": ""})):
        store.save(KERNEL.task, record)
    without = replace(H100, missing_tools=frozenset({"ncu"}))
    assert plan.lacking_profiles(KERNELS, store, without, Settings()) == []
    (order,) = plan.lacking_profiles(KERNELS, store, H100, Settings())
    assert (order.kernel, order.wanted) == (KERNEL, {NsightProfile})

from dataclasses import replace

import pytest

from sitegen.config import load_settings
from sitegen.evaluation.scheduling.capabilities import Capabilities
from sitegen.evaluation.scheduling.orders import BaselineOrder, ProfileOrder, VerdictOrder
from sitegen.evaluation.tasks.data_files import data_digest
from sitegen.model import (
    PROTOCOL,
    Audit,
    Cause,
    Collection,
    CompileBaseline,
    Diagnostic,
    Environment,
    Kernel,
    Language,
    LineProfile,
    NsightProfile,
    OperatorProfile,
    Reported,
    Run,
    SanitizerReport,
    Settings,
    Shape,
    Task,
    TaskFormat,
    Timing,
    ToolchainKey,
    Verdict,
    Workload,
)
from sitegen.model.record import about
from sitegen.pipeline import plan
from sitegen.site.gather import Gatherer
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
H100 = Capabilities("H100", "cuda", "2.11", {Language.CUDA: ToolchainKey("2.11", "-O3")})
KERNEL = KERNELS[0]
SUBJECT = {"task": KERNEL.task.digest, "kernel": KERNEL.digest, "device": "H100"}
RUN = Run(
    **SUBJECT,
    protocol=PROTOCOL,
    environment=Environment("H100", "2.11"),
    verdict=Verdict.VERIFIED,
    reason="",
    code_flags="-O3",
    time_limit=30,
    seed=7,
)


def names(kernels):
    return " ".join(kernel.name for kernel in kernels)


def test_top_takes_each_tasks_best_claims():
    assert names(plan.select(COLLECTION, Settings(top=2))) == "s5 s4 t5 t4"


def test_with_a_time_limit_every_tasks_best_claims_go_first(tmp_path):
    settings = Settings(max_time=60)
    orders = plan.Plan(plan.select(COLLECTION, settings), Store(tmp_path), H100, settings).verdicts
    by_priority = sorted(orders, key=lambda order: order.priority)
    assert names(order.kernel for order in by_priority) == "s5 s4 s3 t5 t4 t3 s2 s1 t2 t1"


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
        ({"code_flags": "-O2"}, Settings(), False),
        ({"environment": Environment("H100", "2.10")}, Settings(), False),
        ({"language": Language.CPP}, Settings(), False),
    ],
)
def test_when_a_run_is_reused(tmp_path, changes, settings, reused):
    store = Store(tmp_path)
    store.save(KERNEL.task, replace(RUN, **changes))
    assert (not plan.Plan([KERNEL], store, H100, settings).verdicts) is reused


def stored(folder, *records):
    store = Store(folder)
    for record in records:
        store.save(KERNEL.task, record)
    return store


def opening(store, kind, on=H100, kernels=(KERNEL,), **options):
    orders = plan.Plan(kernels, store, on, Settings(**options)).opening()
    return [order for order in orders if isinstance(order, kind)]


def test_a_run_is_reused_only_if_it_is_the_one_that_the_page_shows(tmp_path):
    newer = replace(RUN, environment=Environment("H100", "2.13"), created="2026-02-01")
    store = stored(tmp_path, replace(RUN, created="2026-01-01"), newer)
    assert Gatherer(store).evidence(KERNEL)["H100"].run == newer
    assert plan.Plan([KERNEL], store, H100, Settings()).verdicts


def test_the_same_text_in_two_languages_is_two_kernels():
    twins = Collection(TASKS[:1], (KERNEL, replace(KERNEL, slug="cpp", language=Language.CPP)))
    assert len(plan.select(twins, Settings())) == 2


def test_a_missing_profile_is_tried_again_once_its_tool_is_there(tmp_path):
    absent = NsightProfile(**SUBJECT, cause=Cause.NOT_INSTALLED, unavailable="Any words.")
    store = stored(tmp_path, RUN, absent, OperatorProfile(**SUBJECT), Workload(**{**SUBJECT, "kernel": ""}))
    assert (
        opening(store, ProfileOrder, replace(H100, lacks_tool_for=frozenset({NsightProfile})), hot_lines=0)
        == []
    )
    (order,) = opening(store, ProfileOrder)
    assert (order.kernel, order.wanted) == (KERNEL, {NsightProfile, LineProfile})


def test_lines_are_profiled_for_each_task_s_fastest_kernels(tmp_path):
    kernels = [replace(KERNEL, slug=f"k{ms}", source=f"// {ms}") for ms in (3, 1, 2)]
    runs = [
        replace(RUN, kernel=kernel.digest, timing=Timing(float(kernel.slug[1]), 1, 1, 1, 1))
        for kernel in kernels
    ]
    orders = opening(stored(tmp_path, *runs), ProfileOrder, kernels=kernels, hot_lines=2)
    assert [order.kernel.slug for order in orders if LineProfile in order.wanted] == ["k1", "k2"]


def test_a_kernel_that_says_not_installed_is_not_profiled_for_ever(tmp_path):
    crashed = NsightProfile(**SUBJECT, cause=Cause.CRASH, unavailable="It raised: foo is not installed.")
    (order,) = opening(stored(tmp_path, RUN, crashed), ProfileOrder)
    assert NsightProfile not in order.wanted


def test_each_tasks_fastest_kernel_is_profiled_first(tmp_path):
    store = Store(tmp_path)
    for kernel, runtime in zip(KERNELS, (3, 1, 2, 5, 4) * 2, strict=True):
        timing = Timing(runtime, 1, 1, 1, 1)
        store.save(kernel.task, replace(RUN, task=kernel.task.digest, kernel=kernel.digest, timing=timing))
    orders = sorted(opening(store, ProfileOrder, kernels=KERNELS), key=lambda order: order.priority)
    assert names(order.kernel for order in orders[:4]) == "s2 t2 s3 t3"


@pytest.mark.parametrize(
    ("changes", "limit", "again"),
    [
        ({"runtime_ms": 1.0}, 999, False),
        ({"runtime_ms": 1.0, "torch": "2.10"}, 180, True),
        ({"cause": Cause.REFERENCE_TIME_LIMIT}, 180, False),
        ({"cause": Cause.REFERENCE_TIME_LIMIT}, 181, True),
        ({"cause": Cause.REFERENCE_FAILS}, 999, False),
        ({"cause": Cause.OUT_OF_MEMORY}, 180, True),
    ],
)
def test_when_torch_compile_is_tried_again(tmp_path, changes, limit, again):
    fields = {**SUBJECT, "kernel": "", "protocol": PROTOCOL, "torch": "2.11", "time_limit": 180, **changes}
    store = stored(tmp_path, RUN, CompileBaseline(**fields))
    assert bool(opening(store, BaselineOrder, compile_timeout=limit)) is again


@pytest.mark.parametrize(
    ("given", "again"), [({}, False), ({"timeout": "30"}, True), ({"timeout": "10"}, True)]
)
def test_a_hang_that_was_ended_early_gets_any_timeout_that_is_given(tmp_path, given, again):
    store = stored(
        tmp_path / "results", replace(RUN, verdict=Verdict.TIMEOUT, cause=Cause.HANG, time_limit=30)
    )
    assert bool(plan.Plan([KERNEL], store, H100, load_settings(given, tmp_path)).verdicts) is again


def shaped(*sizes, **fields):
    shapes = tuple(Shape(f"n={size}", f'{{"n": {size}}}') for size in sizes)
    return replace(KERNEL, task=replace(KERNEL.task, shapes=shapes, **fields))


def test_a_shape_that_two_tasks_of_equal_code_list_is_measured_once(tmp_path):
    kernels = [shaped(1, 2), shaped(2, 3, slug="twin")]
    wanted = plan.Plan(kernels, Store(tmp_path), H100, Settings())
    assert [wanted.completes(order) for order in reversed(wanted.verdicts)] == [[], kernels[1:], kernels[:1]]


def test_a_run_is_made_again_when_the_file_of_an_input_changes(tmp_path):
    shape = Shape("stored", '{"inputs": {"x": {"path": "x.safetensors"}}}', str(tmp_path))
    kernel = replace(KERNEL, task=replace(KERNEL.task, format=TaskFormat.DEFINITION, shapes=(shape,)))
    (file := tmp_path / "x.safetensors").write_text("first")
    store = stored(
        tmp_path / "results", replace(RUN, **about(kernel, "H100"), data_files=data_digest(kernel.task))
    )
    assert not opening(store, VerdictOrder, kernels=[kernel])
    file.write_text("the second")
    assert opening(store, VerdictOrder, kernels=[kernel])
    file.unlink()
    assert not opening(store, VerdictOrder, kernels=[kernel])


def test_a_run_from_before_a_config_was_shapes_shows_until_its_own_shapes_decide(tmp_path):
    kernel, store = shaped(1, 2, config="{}"), Store(tmp_path)
    earlier = replace(RUN, **about(kernel.as_one_shape, "H100"), protocol=2, reason="As it was.")
    store.save(kernel.as_one_shape.task, earlier)
    store.save(kernel.task, Audit(**about(kernel.task, "H100"), protocol=PROTOCOL, testable=True))
    for posed in kernel.posed:
        assert Gatherer(store).entry(kernel).on("H100").reason == "As it was."
        assert Gatherer(store).evidence(kernel)["H100"].run == earlier
        store.save(kernel.task, replace(RUN, **about(posed, "H100")))
    assert "both shapes" in Gatherer(store).entry(kernel).on("H100").reason


@pytest.mark.parametrize(
    ("fields", "again"),
    [
        ({}, True),
        ({"language": Language.CUDA}, False),
        ({"diagnostics": (Diagnostic(1, 1, "racecheck", ""),)}, False),
    ],
)
def test_a_clean_sanitizer_report_of_format_1_is_made_again(tmp_path, fields, again):
    store = stored(tmp_path, RUN, SanitizerReport(**SUBJECT, **fields))
    assert bool(opening(store, ProfileOrder, profile=False, sanitize=True)) is again

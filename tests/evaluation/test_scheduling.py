"""A piece of work that fails or hangs costs only itself, and the terminal says what it is waiting for."""

import os
import subprocess
import threading
import time

import pytest

from sitegen.evaluation.machine.lock import CPU, DeviceLock
from sitegen.evaluation.machine.processes import run_tool
from sitegen.model import Cause, CompileBaseline, Verdict
from sitegen.pipeline import status
from tests.evaluation.folders import (
    HONEST,
    TASK,
    command,
    evaluate,
    kernels_of,
    store_of,
    stored_runs,
    write_folder,
)

pytest.importorskip("torch", reason="judging needs torch")

COMPILES_FOR_EVER = TASK.replace(
    "class Model",
    "@torch.compiler.assume_constant_result\ndef one():\n    __import__('time').sleep(3600)\nclass Model",
).replace("return fn(x)", "return fn(x) * (one() if torch.compiler.is_compiling() else 1)")


def test_an_endless_torch_compile_holds_nothing_up_and_its_page_says_so(tmp_path):
    write_folder(tmp_path, {"a": HONEST}, COMPILES_FOR_EVER, "endless")
    source = write_folder(tmp_path, {"b": HONEST}, TASK, "usual")
    endless = next(kernel.task for kernel in kernels_of(source) if kernel.name == "a")
    compiling = ("--baselines", "eager,compile", "--compile-timeout")

    built = evaluate(source, "--task", "endless", *compiling, "2", verb="build")
    (baseline,) = store_of(source).records(CompileBaseline, endless)
    assert (built.runs["a"].verdict, baseline.cause) == (Verdict.VERIFIED, Cause.REFERENCE_TIME_LIMIT)
    pages = [page.read_text() for page in (tmp_path / "public").rglob("*.html")]
    assert sum("torch.compile took over 2 s to compile" in page for page in pages) == 2
    assert "Nothing to measure" in evaluate(source, "--task", "endless", *compiling, "2").output

    # A longer limit tries again, while the other task has the device and gets its verdict.
    longer = command(source, *compiling, "1h", "--max-time", "3m")
    with subprocess.Popen(longer, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        waits = any("Waiting for torch.compile (endless" in line for line in process.stderr)
        process.terminate()
    assert waits
    assert stored_runs(source)["b"].verdict is Verdict.VERIFIED


def test_tasks_that_kill_judges_are_not_run_and_the_rest_is_judged(tmp_path):
    ends = {"exits": "os._exit(3)", "is_killed": "os.kill(os.getpid(), 9)"}
    for name, ending in ends.items():
        write_folder(tmp_path, {name: HONEST}, f"import os\n{ending}\n{TASK}", name)
    partial = f"{TASK}import functools\nget_inputs = functools.partial(get_inputs)\n"
    write_folder(tmp_path, {"partial": HONEST}, partial, "partial")
    result = evaluate(write_folder(tmp_path, {"usual": HONEST}, TASK, "usual"))
    verdicts = {name: run.verdict for name, run in result.runs.items()}
    assert verdicts == {**dict.fromkeys(ends, "not-run"), "partial": "verified", "usual": "verified"}
    assert all(f"task {name}" in result.runs[name].reason for name in ends)


def test_a_judge_that_holds_the_device_for_too_long_is_ended(tmp_path):
    from sitegen.evaluation.compiling import Toolchain, build_kernels
    from sitegen.evaluation.judging.jobs import JudgeKernel
    from sitegen.evaluation.judging.judge_process import Casualties, JudgeProcess
    from sitegen.evaluation.machine.device import find_devices
    from sitegen.model import ToolchainKey

    hangs = TASK.replace("return fn(x)", "__import__('time').sleep(3600)")
    (build,) = build_kernels(
        kernels_of(write_folder(tmp_path, {"a": HONEST}, hangs)), Toolchain.detect("cpu")
    )
    judge = JudgeProcess(find_devices("cpu")[0], 30, Casualties(), lambda: False)
    judge._patience = 3
    try:
        run = judge.do(JudgeKernel(build, 0, 30, ToolchainKey())).run
    finally:
        judge.close()
    assert (run.verdict, run.cause.fault) == (Verdict.NOT_RUN, "task")


def test_a_compiler_pauses_while_the_cpu_is_timed(tmp_path):
    ticks, stop = tmp_path / "ticks", tmp_path / "stop"
    script = f"while [ ! -e {stop} ]; do echo >> {ticks}; sleep 0.01; done"
    thread = threading.Thread(target=run_tool, args=(["sh", "-c", script], tmp_path, lambda: False))
    thread.start()

    def goes_on(seconds):
        before = os.path.getsize(ticks) if ticks.exists() else 0  # noqa: PTH202
        time.sleep(seconds)
        return ticks.exists() and ticks.stat().st_size > before

    assert any(goes_on(0.1) for _ in range(300))
    with DeviceLock(CPU).exclusive():
        assert not all(goes_on(1) for _ in range(20))
    assert any(goes_on(0.1) for _ in range(300))
    stop.touch()
    thread.join()


def test_a_busy_command_still_says_what_it_waits_for(monkeypatch):
    lines, said = [], threading.Event()
    monkeypatch.setattr(status, "_SECONDS_BETWEEN_LINES", 0.05)
    monkeypatch.setattr(status, "say", lambda line: (lines.append(line), said.set()))
    with status.waiting_for("the pages"):
        assert said.wait(30)
    assert lines[0].endswith("] Waiting for the pages.")

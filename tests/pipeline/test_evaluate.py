"""Evaluation through the command line, on the CPU: what is reused, and what an interruption costs."""

import csv
import json
import os
import signal
import subprocess
import time

import psutil
import pytest

from sitegen.model import Audit, CompileBaseline, Run, Verdict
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


def files_of(source):
    return set((source.parent / "results").rglob("*.json"))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stalls_until(release, pid_file):
    """A kernel that says when it is in flight, and stays so until `release` exists."""
    return f"""
        import os, pathlib, time
        def forward(x):
            pathlib.Path({str(pid_file)!r}).write_text(str(os.getpid()))
            while not os.path.exists({str(release)!r}):
                time.sleep(0.05)
            return x.relu()
    """


def is_gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_only_what_changed_is_measured_again(tmp_path):
    source = write_folder(tmp_path, {"a": HONEST, "b": HONEST + "# b", "twin_of_a": HONEST})
    first = evaluate(source, verb="build")
    assert "Evaluating 2 kernels" in first.output
    assert "executes the collection's code" in first.output
    with (tmp_path / "public/data/kernels.csv").open(encoding="utf-8-sig") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert {row["verdict"] for row in rows.values()} == {"verified"}
    assert float(rows["b"]["speedup_eager"]) == first.runs["b"].timing.speedup

    before = files_of(source)
    assert "Nothing to measure" in evaluate(source, verb="build").output
    assert files_of(source) == before

    write_folder(tmp_path, {"b": "def forward(x):\n    return x.abs()\n"})
    edited = evaluate(source)
    assert "Evaluating 1 kernel " in edited.output
    assert (edited.runs["a"], edited.runs["b"].verdict) == (first.runs["a"], Verdict.WRONG)
    assert edited.runs["b"].seed != first.runs["b"].seed

    repeated = evaluate(source, "--kernel", "b", "--force", "--seed", str(edited.runs["b"].seed))
    assert repeated.runs["b"].created > edited.runs["b"].created
    assert repeated.runs["b"].reason == edited.runs["b"].reason


def test_damaged_and_outdated_runs_are_measured_again(tmp_path):
    source = write_folder(tmp_path, {"damaged": HONEST, "outdated": HONEST + "# 2"})
    evaluate(source)
    damaged, outdated = (tmp_path / store_of(source).files(kernel)[0] for kernel in kernels_of(source))
    damaged.write_text("{")
    outdated.write_text(json.dumps({**json.loads(outdated.read_text()), "protocol": 0}))
    again = evaluate(source)
    assert f"{damaged.name} is damaged" in again.output
    assert "Evaluating 2 kernels" in again.output
    assert again.runs["outdated"].protocol > 0


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_loses_only_the_kernel_in_flight(tmp_path, interrupt):
    release, pid_file = tmp_path / "release", tmp_path / "pid"
    source = write_folder(tmp_path, {"a": HONEST, "b": stalls_until(release, pid_file)})
    process = subprocess.Popen(
        command(source),
        cwd=tmp_path,
        start_new_session=True,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    wait_until(lambda: pid_file.exists() and "a" in stored_runs(source))
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    os.killpg(process.pid, interrupt)
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    wait_until(lambda: all(map(is_gone, family)), 30)
    assert list(stored_runs(source)) == ["a"]

    release.touch()
    resumed = evaluate(source)
    assert "Evaluating 1 kernel " in resumed.output
    assert resumed.runs["b"].verdict is Verdict.VERIFIED


def test_max_time_stops_cleanly(tmp_path):
    source = write_folder(tmp_path, {"slow": stalls_until(tmp_path / "never", tmp_path / "pid")})
    stopped = evaluate(source, "--max-time", "5s")
    assert "Stopped at --max-time" in stopped.output
    assert stopped.runs == {}


def test_a_max_time_beyond_any_timer_is_no_limit(tmp_path):
    runs = evaluate(write_folder(tmp_path, {"a": HONEST}), "--max-time", "9999999999h").runs
    assert runs["a"].verdict is Verdict.VERIFIED


def test_two_commands_never_time_at_once(tmp_path):
    log = tmp_path / "calls"
    logs_its_calls = f"""
        import os
        def forward(x):
            with open({str(log)!r}, "a") as file:
                print(os.getpid(), file=file)
            return x.relu()
    """
    source = write_folder(tmp_path, {"a": logs_its_calls})
    processes = [subprocess.Popen(command(source, "--force"), cwd=tmp_path) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    runs = store_of(source).records(Run, kernels_of(source)[0])
    assert [run.verdict for run in runs] == [Verdict.VERIFIED] * 2
    calls = log.read_text().split()
    for pid in set(calls):
        own = [index for index, caller in enumerate(calls) if caller == pid]
        timed = own[len(runs[0].trials) - 1 : -3]  # the last three calls are further trials
        assert timed == list(range(timed[0], timed[-1] + 1))


def test_a_kernel_sees_no_secrets_and_leaves_nothing_behind(tmp_path):
    report, child = tmp_path / "report", tmp_path / "child"
    kernels = {
        "looks": f"""
            import json, os, pathlib
            def forward(x):
                pathlib.Path({str(report)!r}).write_text(json.dumps([dict(os.environ), os.getcwd()]))
                print("x" * 10**6, "/home/somebody/secret-project/notes.txt")
                return x
        """,
        "hangs": f"""
            import pathlib, subprocess, time
            def forward(x):
                pid = subprocess.Popen(["sleep", "600"], start_new_session=True).pid
                pathlib.Path({str(child)!r}).write_text(str(pid))
                time.sleep(600)
        """,
        "killed": "import os\ndef forward(x):\n    os.kill(os.getpid(), 9)\n",
    }
    secrets = {"HF_TOKEN": "hunter2", "ANYTHING_ELSE": "hunter2", "TORCH_API_KEY": "hunter2"}
    runs = evaluate(write_folder(tmp_path, kernels), "--timeout", "10", env={**os.environ, **secrets}).runs
    environment, folder = json.loads(report.read_text())
    assert "hunter2" not in environment.values()
    assert not os.path.exists(folder)  # noqa: PTH110
    assert len(runs["looks"].log) < 7000
    assert runs["looks"].log.endswith(" notes.txt")
    assert runs["hangs"].verdict is Verdict.TIMEOUT
    assert is_gone(int(child.read_text()))
    assert runs["killed"].verdict is Verdict.NOT_RUN  # as when the system runs out of memory


def test_faults_of_a_task_are_never_a_kernels(tmp_path):
    dies_on_large_values = TASK.replace(
        "return fn(x)", "x.abs().max() < 100 or __import__('os').abort()\n        return fn(x)"
    )
    write_folder(tmp_path, {"a": HONEST}, dies_on_large_values, "fragile")
    write_folder(tmp_path, {"b": HONEST}, "import torch\nimport no_such_package\n" + TASK, "broken")
    out_of_memory = TASK.replace("return fn(x)", "raise torch.OutOfMemoryError()")
    source = write_folder(tmp_path, {"c": HONEST}, out_of_memory, "huge")
    result = evaluate(source)
    assert result.runs["a"].verdict is Verdict.VERIFIED
    fragile = next(kernel.task for kernel in kernels_of(source) if kernel.name == "a")
    assert store_of(source).records(Audit, fragile)[-1].dropped == (
        ("inputs × 100", "the reference crashes or hangs"),
    )
    assert (result.runs["b"].verdict, result.runs["c"].verdict) == (Verdict.NOT_RUN, Verdict.NOT_RUN)
    assert "task broken fails at line 2: ModuleNotFoundError" in result.output
    assert "ran out of memory" in result.runs["c"].reason

    before = files_of(source)
    assert "Evaluating 2 kernels" in evaluate(source).output
    assert files_of(source) == before


def test_the_compile_baseline_is_a_record_of_its_own(tmp_path):
    source = write_folder(tmp_path, {"a": HONEST})
    run = evaluate(source).runs["a"]
    later = evaluate(source, "--baselines", "eager,compile")
    (baseline,) = store_of(source).records(CompileBaseline, kernels_of(source)[0].task)
    assert later.runs["a"] == run
    assert (baseline.unavailable, baseline.device) == ("", run.device)
    assert min(baseline.samples_ms) <= baseline.runtime_ms <= max(baseline.samples_ms)


def test_without_a_gpu_it_says_so_and_builds_anyway(tmp_path):
    source = write_folder(tmp_path, {"a": HONEST})
    output = evaluate(
        source, device="cuda", verb="build", env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    ).output
    assert "No NVIDIA GPU was found" in output
    assert "Reusing stored runs for 0 of 1 kernel; 1 has none." in output
    assert (tmp_path / "public/index.html").exists()


def test_a_dry_run_estimates_and_stores_nothing(tmp_path):
    source = write_folder(tmp_path, {"a": HONEST})
    result = evaluate(source, "--dry-run")
    assert "Would evaluate 1 kernel" in result.output
    assert "Verdicts: about" in result.output
    assert "Disk: about" in result.output
    assert result.runs == {}

"""Run steps in one child process, under a tool or not, and stop it when a step takes too long."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sitegen.evaluation.device import Device
from sitegen.evaluation.isolation import clean_environment, scrub_log
from sitegen.evaluation.lock import DeviceLock
from sitegen.evaluation.profiling.job import Step

LOG_FILE = "tool.log"  # in the scratch folder, where a tool is told to write
_POLL_SECONDS = 0.03
_START_SECONDS = 120.0  # for the tool to attach and torch to load
_REPORT_SECONDS = 120.0  # for the tool to print what it has, once the child has gone
_LONGEST_REASON = 300


class StoppedError(Exception):
    """The caller asked to stop; what was under way leaves no record."""


@dataclass(frozen=True)
class Context:
    device: Device
    timeout: float
    stop: threading.Event


@dataclass(frozen=True)
class Launcher:
    command: tuple[str, ...] = ()  # the tool and its options; empty to run the child alone
    variables: dict[str, str] = field(default_factory=dict)
    exclusive: bool = True


@dataclass
class Outcome:
    """Of one process. Steps that it didn't reach are in neither `answers` nor `failed`."""

    answers: dict[Step, Any] = field(default_factory=dict)
    failed: list[Step] = field(default_factory=list)
    failure: str = ""  # ends a sentence such as "The kernel ..."
    timed_out: bool = False
    log: str = ""  # the tool's own output


def run_steps(
    steps: Sequence[Step],
    launcher: Launcher,
    context: Context,
    explained: Callable[[str], bool] = lambda log: False,
) -> Iterator[Outcome]:
    """Use as few processes as failures allow.

    A step that fails after others may be their victim, so it is tried once more, first in the next
    process, unless it ran out of time or the tool's log has `explained` it.
    """
    pending = list(steps)
    while pending:
        outcome = _run_process(pending, launcher, context)
        if outcome.answers and not outcome.timed_out and not explained(outcome.log):
            outcome.failed = []
        pending = pending[len(outcome.answers) + len(outcome.failed) :]
        yield outcome


def one_line(text: str) -> str:
    line = next(iter(scrub_log(text).splitlines()), "").rstrip(". ")
    return line if len(line) <= _LONGEST_REASON else f"{line[:_LONGEST_REASON]}…"


def _run_process(steps: list[Step], launcher: Launcher, context: Context) -> Outcome:
    device, lock = context.device, DeviceLock(context.device.lock_name)
    with tempfile.TemporaryDirectory(prefix="sitegen-profile-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        plan = {"device": device.kind, "owner": os.getpid(), "steps": [step.order() for step in steps]}
        (scratch / "plan.json").write_text(json.dumps(plan))
        (scratch / "events").touch()
        command = [*launcher.command, sys.executable, "-P", "-m", f"{__package__}.child", folder]
        # Tools print numbers in the user's locale, and keep their own scratch files in TMPDIR.
        fixed = {"LC_ALL": "C.UTF-8", "TMPDIR": folder}
        environment = {**clean_environment(), **device.variables, **launcher.variables, **fixed}
        with (
            lock.exclusive() if launcher.exclusive else lock.shared(),
            (scratch / "output").open("wb") as output,
        ):
            if context.stop.is_set():
                raise StoppedError
            try:
                process = subprocess.Popen(
                    command,
                    cwd=scratch,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                return Outcome(failed=steps, failure=f"could not be started: {error.strerror}")
            watch = _Watch(process, steps, scratch)
            try:
                watch.wait(context.stop)
            finally:
                watch.kill()
        _keep_logs(scratch, launcher)
        return watch.outcome()


class _Watch:
    """Follows the child's events: its process id, "ready", then an answer or an error for each step."""

    def __init__(self, process: subprocess.Popen[bytes], steps: list[Step], scratch: Path) -> None:
        self._process, self._steps, self._scratch = process, steps, scratch
        self._offset = 0
        self._child: int | None = None
        self._ready = self._timed_out = False
        self._answers: list[Any] = []
        self._error = ""

    def wait(self, stop: threading.Event) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None:
            if stop.wait(_POLL_SECONDS):
                raise StoppedError
            if not self._timed_out and self._read_events():
                deadline = time.monotonic() + self._allowance()
            elif time.monotonic() > deadline:
                if self._timed_out or not self._ready:
                    self._timed_out = True
                    return
                # The tool outlives the child, and still prints the earlier kernels' results.
                self._timed_out, deadline = True, time.monotonic() + _REPORT_SECONDS
                _kill_group(self._child)
        if not self._timed_out:
            self._read_events()

    def kill(self) -> None:
        _kill_group(self._child)
        _kill_group(self._process.pid)
        self._process.wait()

    def outcome(self) -> Outcome:
        output = _read(self._scratch / "output", last_bytes=4000)
        outcome = Outcome(dict(zip(self._steps, self._answers, strict=False)), timed_out=self._timed_out)
        outcome.log = _read(self._scratch / LOG_FILE)
        remaining = self._steps[len(self._answers) :]
        last_words = one_line(output.strip().rpartition("\n")[2])
        if not self._ready:
            cause = "it ran out of time" if self._timed_out else last_words or self._ending()
            outcome.failed, outcome.failure = remaining, f"could not be started: {cause}"
        elif not remaining:
            return outcome
        elif self._timed_out:
            outcome.failed, outcome.failure = remaining[:1], f"took over {remaining[0].seconds:.0f} s"
        elif self._error:
            outcome.failed, outcome.failure = remaining[:1], f"raised {one_line(self._error)}"
        else:
            outcome.failed, outcome.failure = remaining[:1], f"crashed ({self._ending()})"
        return outcome

    def _allowance(self) -> float:
        if not self._ready:
            return _START_SECONDS
        done = len(self._answers)
        return self._steps[done].seconds if done < len(self._steps) and not self._error else _REPORT_SECONDS

    def _read_events(self) -> bool:
        whole, newline, _ = _read_from(self._scratch / "events", self._offset).rpartition(b"\n")
        self._offset += len(whole) + len(newline)
        progressed = False
        for line in whole.splitlines():
            with suppress(ValueError, TypeError):
                kind, value = json.loads(line)
                if kind == "process" and self._child is None:
                    self._child = int(value)
                elif kind == "ready" and not self._ready:
                    self._ready = progressed = True
                elif kind == "answer" and len(self._answers) < len(self._steps):
                    self._answers.append(value)
                    progressed = True
                elif kind == "error" and not self._error:
                    self._error, progressed = str(value), True
        return progressed

    def _ending(self) -> str:
        code = self._process.returncode
        return (signal.strsignal(-code) or f"signal {-code}").lower() if code < 0 else f"exit status {code}"


def _kill_group(leader: int | None) -> None:
    if leader is not None and leader > 1:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _read_from(path: Path, offset: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset if offset >= 0 else max(0, path.stat().st_size + offset))
            return file.read()
    except OSError:
        return b""


def _read(path: Path, last_bytes: int = 0) -> str:
    return _read_from(path, -last_bytes).decode(errors="replace")


def _keep_logs(scratch: Path, launcher: Launcher) -> None:
    if place := os.environ.get("SITEGEN_PROFILE_LOGS"):
        tool = Path(launcher.command[0]).name if launcher.command else "torch"
        kept = Path(place, f"{tool}-{time.time_ns()}")
        with suppress(OSError):
            kept.mkdir(parents=True)
            for name in ("events", "output", LOG_FILE):
                shutil.copy(scratch / name, kept)

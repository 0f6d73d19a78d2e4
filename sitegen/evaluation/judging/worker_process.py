"""The judge's side of a worker: start it ahead, ask it things, and say why it didn't answer."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sitegen.evaluation.judging.blame import blame_death, blame_exception
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.machine.isolation import LOG_LIMIT, kill_descendants, scrub_log
from sitegen.evaluation.machine.lock import Phase
from sitegen.evaluation.machine.processes import TIME_LIMIT
from sitegen.evaluation.measuring.channel import Channel
from sitegen.evaluation.worker.requests import Forget, Load, Resume, Start
from sitegen.model import Cause

_HARNESS_PATIENCE = 120.0


class ForkServer:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._turn = channel, threading.Lock()

    def ask(self, action: str, pid: int = 0, descriptors: Sequence[int] = ()) -> dict[str, Any]:
        with self._turn:
            try:
                self._channel.request((action, pid), descriptors)
                return self._channel.next_reply(_HARNESS_PATIENCE)
            except (EOFError, OSError):
                # A judge that has touched CUDA can't fork another, so the scheduler must start a new judge.
                print("Error: the process that starts workers has ended.", file=sys.stderr, flush=True)
                kill_descendants()
                os._exit(1)


class WorkerProcess:
    def __init__(self, server: ForkServer, device: JudgeDevice) -> None:
        self._device, self._building_left = device, TIME_LIMIT
        ours, theirs = socket.socketpair()
        log_out, log_in = os.pipe()
        with theirs:
            self._pid = server.ask("fork", descriptors=[theirs.fileno(), log_in])["pid"]
        os.close(log_in)
        self._server, self._channel = server, Channel(ours)
        self._ending: dict[str, Any] | None = None
        self._head = self._tail = b""
        self._reader = threading.Thread(target=self._keep_log, args=(log_out,), daemon=True)
        self._reader.start()

    def ask(self, request: object, timeout: float, descriptors: Sequence[int] = ()) -> dict[str, Any]:
        """Send a request and return its reply. Anything but a proper answer raises a Failure."""
        try:
            with self._device.awaiting_worker():
                self._channel.request(request, descriptors)
                reply = self._final_reply(timeout)
        except TimeoutError:
            self.end()
            advice = "Look for an endless loop or a barrier that not every thread reaches, or raise --timeout"
            raise Failure(Cause.TIME_LIMIT, f"No answer within {timeout:g} s. {advice}") from None
        except (EOFError, OSError):
            raise blame_death(**self.end("wait")) from None
        except ValueError:
            raise Failure(Cause.BROKEN_RULE, "It wrote to the harness's connection to the judge") from None
        if tampered := reply.get("tampered"):
            raise Failure(Cause.BROKEN_RULE, f"It tampered with the measurement: it {tampered!s:.200}")
        if "error" in reply:
            raise blame_exception(reply, self._device.spec.memory_bytes, loading=isinstance(request, Load))
        return reply

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the worker for a while, so that its threads can't slow the baseline or work ahead."""
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def end(self, action: str = "kill") -> dict[str, Any]:
        """Kill the worker and all its descendants. Returns how it ended, as `blame_death` takes it."""
        if self._ending is None:
            self._ending = self._server.ask(action, self._pid)
            self._channel.close()
            self._reader.join(1)
        return self._ending

    @property
    def log(self) -> str:
        return scrub_log((self._head + self._tail).decode(errors="replace"))

    def _final_reply(self, timeout: float) -> dict[str, Any]:
        """Follow the worker's phases until it answers. Compiling and tuning count as build time."""
        lock, phase, left = self._device.lock, Phase.RUNNING, timeout
        with lock.held(usual := lock.access):
            while True:
                began = time.monotonic()
                reply = self._reply_in(phase, left if phase is Phase.RUNNING else timeout)
                if phase is Phase.RUNNING:
                    left -= time.monotonic() - began
                else:
                    self._building_left -= time.monotonic() - began
                if "phase" not in reply:
                    return reply
                if left < 0:
                    raise TimeoutError
                phase = Phase(reply["phase"])
                # A CPU stays held, since a compiler would disturb its timings.
                if self._device.on_gpu and not self._device.timing:
                    lock.change(phase.needs(lock.access, usual))
                self._channel.request(Resume())

    def _reply_in(self, phase: Phase, timeout: float) -> dict[str, Any]:
        """One launch that a tuner tries has the limit of a call, since it holds the device."""
        if phase is Phase.RUNNING or (phase is Phase.TUNING and timeout < self._building_left):
            return self._channel.next_reply(timeout)
        with contextlib.suppress(TimeoutError):
            if self._building_left > 0:
                return self._channel.next_reply(self._building_left)
        self.end()
        raise Failure(Cause.TIME_LIMIT, f"It compiled or tuned for over {TIME_LIMIT / 60:g} minutes")

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._pid, number)

    def _keep_log(self, descriptor: int) -> None:
        half = LOG_LIMIT // 2 - 20
        with open(descriptor, "rb", buffering=0) as pipe:
            while data := pipe.read(1 << 16):
                room = half - len(self._head)
                self._head += data[:room]
                tail = self._tail + data[room:]
                self._tail = tail if len(tail) <= half else b"\n[...]\n" + tail[-half:]


class Workers:
    """Starts each worker ahead of its kernel, since a CUDA context takes a quarter of a second to make."""

    def __init__(self, server: ForkServer, device: JudgeDevice) -> None:
        self._server, self._device = server, device
        self._background = ThreadPoolExecutor(1)
        self._spare: Future[WorkerProcess] | None = None
        self._kept: WorkerProcess | None = None

    def take(self) -> WorkerProcess:
        ready = self._spare or self._background.submit(self._start)
        self._spare = self._background.submit(self._start)
        return ready.result()

    def for_references(self) -> WorkerProcess:
        """A worker that no kernel has run in. It may have run the references of earlier tasks."""
        kept, self._kept = self._kept, None
        return kept or self.take()

    def keep_for_references(self, worker: WorkerProcess) -> None:
        """Spare the next task a context and the loading of libraries. Call with the device held."""
        try:
            worker.ask(Forget(), _HARNESS_PATIENCE)
            self._kept = worker
        except Failure:
            worker.end()

    def end_kept(self) -> None:
        if self._kept:
            self.for_references().end()

    def _start(self) -> WorkerProcess:
        with self._device.lock.shared():
            began = time.monotonic()
            worker = WorkerProcess(self._server, self._device)
            try:
                worker.ask(Start(self._device.spec.kind), _HARNESS_PATIENCE)
            except Failure as failure:
                worker.end()
                cause = worker.log.rpartition("\n")[2] or failure.reason
                raise Failure(Cause.HARNESS_FAILED, f"A worker could not start: {cause}") from None
            self._device.seconds["starting workers"] += time.monotonic() - began
        return worker

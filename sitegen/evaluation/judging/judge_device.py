"""The device as one judge uses it for its whole life: its lock, stopwatch and shared buffers."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from sitegen.evaluation.judging.jobs import RunningReference
from sitegen.evaluation.machine.device import Device
from sitegen.evaluation.machine.limits import usable_bytes
from sitegen.evaluation.machine.lock import Access, DeviceLock
from sitegen.evaluation.measuring.shared_buffer import Buffers
from sitegen.evaluation.measuring.stopwatch import stopwatch_for

_LIBRARY_BYTES = 256 << 20  # what cuBLAS or cuDNN may need to start
_LONGEST_ALARM = 1e8


class JudgeDevice:
    def __init__(self, spec: Device, notify: Callable[[RunningReference], None], patience: float = 0) -> None:
        """SIGALRM ends a judge that holds the device for `patience` seconds with no word from a worker."""
        self.spec = spec
        self.torch_device = torch.device(spec.kind)
        self.lock = DeviceLock(spec.lock_name, self._set_alarm)
        self.cache_bytes = 0  # for one task's inputs and expected outputs
        self.timing = False  # the device is held for a timing, and is not to be lent
        self.seconds: dict[str, float] = defaultdict(float)
        self._notify, self._patience = notify, min(patience, _LONGEST_ALARM)
        self._thread = threading.local()
        self._spare_bytes = spec.memory_bytes // 20
        self.kernel_buffers, self.baseline_buffers = Buffers(self.torch_device), Buffers(self.torch_device)
        self.host_buffers = Buffers(torch.device("cpu"))  # for a task that is kept off the card
        with self.lock.shared():
            self.stopwatch = stopwatch_for(self.torch_device, display=spec.environment.display)
            self.require_health()

    @property
    def on_gpu(self) -> bool:
        return self.spec.kind == "cuda"

    @contextmanager
    def using_device(self, step: str, *, timing: bool = False) -> Iterator[None]:
        """Hold the device, alone for a timing, and count the time towards `step`."""
        asked, before = time.monotonic(), self.timing
        with self.lock.exclusive() if timing else self.lock.shared():
            granted, self.timing = time.monotonic(), before or timing
            self.seconds["waiting for the device"] += granted - asked
            try:
                yield
            finally:
                self.timing = before
                self.stopwatch.synchronize()  # nothing of ours may run on into another's timing
                self.seconds[step] += time.monotonic() - granted

    @contextmanager
    def running_reference(self, trial: str) -> Iterator[None]:
        """Hold the device, and have the scheduler blame `trial` should this process die meanwhile."""
        with self.using_device("references"):
            self._notify(RunningReference(trial))
            try:
                yield
            finally:
                self.stopwatch.synchronize()  # raises after a device-side assertion, which ends this judge
                self._notify(RunningReference(None))

    @contextmanager
    def awaiting_worker(self) -> Iterator[None]:
        """Stop the judge's own alarm. A worker has limits of its own."""
        self._thread.awaiting = True
        self._set_alarm(None)
        try:
            yield
        finally:
            self._thread.awaiting = False
            self._set_alarm(self.lock.access)

    def require_health(self) -> None:
        """Raise, which ends the judge and any verdict with it, if the device can no longer add."""
        if int(torch.ones(4096, device=self.torch_device).sum()) != 4096:
            raise RuntimeError("the device gives wrong answers")

    def short_of_memory(self, task_bytes: int) -> bool:
        """Whether so little is free that a right kernel could fail for it."""
        free = torch.cuda.mem_get_info()[0] if self.on_gpu else usable_bytes()
        return free < task_bytes + _LIBRARY_BYTES

    def release_memory(self) -> None:
        """Give back what torch keeps in reserve, which is lost to every worker. Call with the device held."""
        if self.on_gpu and torch.cuda.memory_reserved() - torch.cuda.memory_allocated() > self._spare_bytes:
            torch.cuda.empty_cache()

    def release_host_memory(self) -> None:
        """Give back what a task that was kept off the card took."""
        self.host_buffers.clear(0)
        torch._C._host_emptyCache()  # type: ignore[attr-defined,unused-ignore]

    def _set_alarm(self, access: Access | None) -> None:
        if self._patience and threading.current_thread() is threading.main_thread():
            working = access and not getattr(self._thread, "awaiting", False)
            signal.setitimer(signal.ITIMER_REAL, self._patience if working else 0)

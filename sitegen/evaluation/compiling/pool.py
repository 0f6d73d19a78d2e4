"""Threads that take the earliest piece of work first, and as many of them as the machine can bear."""

import contextlib
import itertools
import math
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

from sitegen.evaluation.compiling.process import Stopped

Result = TypeVar("Result")
_BYTES_PER_COMPILER = 3 << 30
_CGROUP = Path("/sys/fs/cgroup")


def default_jobs(cgroup: Path = _CGROUP) -> int:
    """By cores and by memory, within a container's limits."""
    limits: list[float] = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1]
    for quota in (_numbers(cgroup / "cpu.max"), _numbers(*(cgroup / "cpu").glob("cpu.cfs_[qp]*_us"))[::-1]):
        if len(quota) == 2:
            limits.append(math.ceil(quota[0] / quota[1]))
    memory = _numbers(cgroup / "memory.max", cgroup / "memory/memory.limit_in_bytes")
    with contextlib.suppress(OSError, IndexError):
        memory.append(int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) * 1024)
    return max(1, int(min(*limits, *(size / _BYTES_PER_COMPILER for size in memory), math.inf)))


def _numbers(*paths: Path) -> list[int]:
    words = [word for path in sorted(paths) if path.exists() for word in path.read_text().split()]
    return [int(word) for word in words if word.isdigit()]


class Pool(Generic[Result]):
    """A piece of work yields results, and may submit more work."""

    def __init__(self, jobs: int | None, stop: threading.Event | None) -> None:
        self.jobs = jobs or default_jobs()
        self._stop, self._closed = stop, threading.Event()
        self._waiting: queue.PriorityQueue[tuple[float, int, Callable[[], Iterable[Result]] | None]]
        self._waiting = queue.PriorityQueue()
        self._results: queue.SimpleQueue[tuple[Result] | Exception | None] = queue.SimpleQueue()
        self._tickets = itertools.count()
        self._lock, self._unfinished = threading.Lock(), 0

    def stopped(self) -> bool:
        return self._closed.is_set() or (self._stop is not None and self._stop.is_set())

    def submit(self, order: float, work: Callable[[], Iterable[Result]]) -> None:
        with self._lock:
            self._unfinished += 1
            self._waiting.put((order, next(self._tickets), work))

    def results(self) -> Iterator[Result]:
        """Work goes on while the caller is busy with a result. Closing this kills what is running."""
        threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(self.jobs)]
        for thread in threads:
            thread.start()
        try:
            while self._unfinished and not self.stopped():
                item = self._results.get()
                if isinstance(item, Exception):
                    raise item
                if item is not None:
                    yield item[0]
                    continue
                with self._lock:
                    self._unfinished -= 1
        finally:
            self._closed.set()
            for _ in threads:
                self._waiting.put((-1, next(self._tickets), None))
            for thread in threads:
                thread.join(timeout=10)

    def _serve(self) -> None:
        while work := self._waiting.get()[2]:
            try:
                for result in () if self.stopped() else work():
                    self._results.put((result,))
            except Stopped:
                pass
            except Exception as error:
                self._results.put(error)
            self._results.put(None)

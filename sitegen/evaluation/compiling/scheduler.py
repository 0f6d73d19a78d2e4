"""Build a collection: answer from the cache, plan units, and keep every core busy with them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from functools import partial

from sitegen.evaluation.compiling.cache import BuildCache
from sitegen.evaluation.compiling.extensions import ExtensionBuilder
from sitegen.evaluation.compiling.headers import Surveyor
from sitegen.evaluation.compiling.outcome import Build, build_failed, not_run
from sitegen.evaluation.compiling.pool import Pool
from sitegen.evaluation.compiling.python_kernels import build_python, builds_extensions, unmet_need
from sitegen.evaluation.compiling.source import Source
from sitegen.evaluation.compiling.toolchain import Toolchain
from sitegen.evaluation.compiling.units import Unit, examine_all, plan_units, windows
from sitegen.model import Kernel, Language


def build_kernels(
    kernels: Iterable[Kernel],
    toolchain: Toolchain,
    *,
    jobs: int | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Build]:
    """Yield a Build for every kernel as its unit finishes, earlier kernels first as far as that is cheap.

    Closing the iterator or setting `stop` kills the compilers and ends it early.
    """
    twins: dict[tuple[Language, str], list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        twins[kernel.language, kernel.digest].append(kernel)
    scheduler = _Scheduler(toolchain, Pool(jobs, stop))
    results = scheduler.run([same[0] for same in twins.values()])
    try:
        for build in results:
            for kernel in twins[build.kernel.language, build.kernel.digest]:
                yield replace(build, kernel=kernel)
    finally:
        results.close()


class _Scheduler:
    def __init__(self, toolchain: Toolchain, pool: Pool[Build]) -> None:
        self.toolchain, self.pool = toolchain, pool
        self.cache = BuildCache(toolchain)
        self.surveyor = Surveyor(toolchain, self.cache, pool.stopped)
        self.builder = ExtensionBuilder(toolchain, self.cache, self.surveyor, pool.stopped)

    def run(self, kernels: list[Kernel]) -> Generator[Build, None, None]:
        self.pool.submit(0, partial(self._plan, windows(kernels, self.pool.jobs)))
        try:
            yield from self.pool.results()
        finally:
            self.cache.trim()

    def _plan(self, remaining: list[list[tuple[int, Kernel]]]) -> Iterator[Build]:
        """Plan one window, and leave the next until its turn comes."""
        pending = []
        for order, kernel in remaining[0] if remaining else ():
            if known := self._without_building(kernel):
                yield known
            elif kernel.language is Language.PYTHON and not builds_extensions(kernel):
                yield from self._guarded([kernel], partial(self._build_python, kernel))
            elif kernel.language is Language.PYTHON:
                self._submit(order, [kernel], partial(self._build_python, kernel))
            else:
                pending.append((order, kernel))
        yield from self._guarded([kernel for _, kernel in pending], partial(self._submit_units, pending))
        if later := remaining[1:]:
            self.pool.submit(later[0][0][0], partial(self._plan, later))

    def _without_building(self, kernel: Kernel) -> Build | None:
        if not (kernel.source or "").strip():
            return not_run(kernel, "The source has no code for this kernel.")
        if missing := self.toolchain.missing(kernel.language):
            return not_run(kernel, missing)
        if kernel.language is Language.PYTHON and (need := unmet_need(kernel, self.toolchain)):
            return not_run(kernel, need)
        if cached := self.cache.find(kernel):
            return cached
        if kernel.language is not Language.PYTHON and "PYBIND11_MODULE" not in Source(kernel).code:
            return build_failed(kernel, "It has no PYBIND11_MODULE, so it exports no `forward` to call.")
        return None

    def _submit_units(self, pending: list[tuple[int, Kernel]]) -> list[Build]:
        for unit in plan_units(examine_all(pending, self.surveyor, self.pool.jobs), self.pool.jobs):
            self._submit_unit(unit)
        return []

    def _submit_unit(self, unit: Unit) -> None:
        self._submit(unit.order, [member.kernel for member in unit.members], partial(self._build_unit, unit))

    def _submit(self, order: int, kernels: list[Kernel], work: Callable[[], list[Build]]) -> None:
        self.pool.submit(order, partial(self._guarded, kernels, work))

    def _guarded(self, kernels: list[Kernel], work: Callable[[], list[Build]]) -> list[Build]:
        try:
            builds = work()
        except OSError as error:
            reason = f"Building failed on this machine: {error.strerror or error}. Check the cache's folder."
            return [not_run(kernel, reason) for kernel in kernels]
        for build in builds:
            self.cache.save(build)
        return builds

    def _build_unit(self, unit: Unit) -> list[Build]:
        progress = self.builder.build(unit)
        for retry in progress.retries:
            self._submit_unit(retry)
        return progress.builds

    def _build_python(self, kernel: Kernel) -> list[Build]:
        return [build_python(kernel, self.toolchain, self.cache, self.pool.stopped)]

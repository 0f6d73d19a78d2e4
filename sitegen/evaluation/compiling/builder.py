"""Build a collection: answer from the cache, plan units, and keep every core busy with them."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sitegen.evaluation.compiling.cache import CACHE_LOST, BuildCache
from sitegen.evaluation.compiling.control import Control
from sitegen.evaluation.compiling.extensions import ExtensionBuilder
from sitegen.evaluation.compiling.flags import absolute
from sitegen.evaluation.compiling.headers import Surveyor
from sitegen.evaluation.compiling.inline_units import Extension, InlineBuilder, plan_groups
from sitegen.evaluation.compiling.libraries import binds_with_tvm_ffi
from sitegen.evaluation.compiling.needs import unmet_need
from sitegen.evaluation.compiling.outcome import Build, failed
from sitegen.evaluation.compiling.python_kernels import build_python, builds_extensions
from sitegen.evaluation.compiling.python_source import compiled_as
from sitegen.evaluation.compiling.source import SourceFiles
from sitegen.evaluation.compiling.toolchain import Toolchain
from sitegen.evaluation.compiling.units import (
    SLOW_UNIT,
    Unit,
    by_options,
    examine_all,
    plan_units,
    twins_of,
    windows,
    with_a_head_start,
)
from sitegen.evaluation.machine.isolation import scrub_log
from sitegen.evaluation.machine.pool import Pool
from sitegen.evaluation.machine.processes import Stopped
from sitegen.model import Cause, Kernel, Language
from sitegen.model.compiled import leading_language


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
    builder = Builder(toolchain, pool := Pool[Build](jobs, stop))
    builder.submit(kernels)
    try:
        yield from pool.results()
    finally:
        builder.cache.trim()


class Builder:
    """Builds on a pool, whose mailbox gets a Build for every kernel that is submitted."""

    def __init__(self, toolchain: Toolchain, pool: Pool[Any]) -> None:
        self.toolchain, self.pool = toolchain, pool
        self.cache = BuildCache(toolchain)

    def submit(self, kernels: Iterable[Kernel], first_order: int = 0) -> None:
        twins = twins_of(kernels)
        for options, numbered in by_options((same[0] for same in twins.values()), first_order).items():
            _Batch(replace(self.toolchain, options=options), self.pool, twins).start(numbered)


class _Batch:
    """Kernels that were submitted together with the same options. Those with the same text are built once.

    What it learns of the machine lasts no longer, since a warm judge outlives repairs and damage.
    """

    def __init__(self, toolchain: Toolchain, pool: Pool[Any], twins: dict[Any, list[Kernel]]) -> None:
        self.toolchain, self.pool, self.twins = toolchain, pool, twins
        self.cache = cache = BuildCache(toolchain)
        self.surveyor = Surveyor(toolchain, cache, pool.stopped)
        control = Control(toolchain, cache, pool.stopped)
        self.builder = ExtensionBuilder(toolchain, cache, self.surveyor, control, pool.stopped)
        self.inline = InlineBuilder(toolchain, cache, self.surveyor, pool.stopped)

    def start(self, numbered: list[tuple[int, Kernel]]) -> None:
        self._start(numbered[0][0], partial(self._plan, windows(numbered, self.pool.jobs)))

    def _start(self, order: float, work: Callable[[], Iterable[Build]]) -> None:
        def for_every_twin() -> Iterator[Build]:
            for build in work():
                compiler = self.toolchain.compilers.get(leading_language(build.kernel), "")
                provenance = replace(build.provenance, compiler=compiler)
                for kernel in self.twins[compiled_as(build.kernel)]:
                    yield replace(build, kernel=kernel, provenance=provenance)

        self.pool.submit(order, for_every_twin)

    def _plan(self, remaining: list[list[tuple[int, Kernel]]]) -> Iterator[Build]:
        """Plan one window, and leave the next until its turn comes."""
        pending, inline = [], []
        for order, kernel in remaining[0]:
            if known := self._without_building(kernel):
                yield known
            elif kernel.language is Language.PYTHON and not builds_extensions(kernel):
                yield from self._guarded([kernel], partial(self._build_python, kernel))
            elif kernel.language is Language.PYTHON:
                inline.append((order, kernel))
            else:
                pending.append((order, kernel))
        self._submit_inline(inline)
        yield from self._guarded([kernel for _, kernel in pending], partial(self._submit_units, pending))
        if later := remaining[1:]:
            self._start(later[0][0][0], partial(self._plan, later))

    def _without_building(self, kernel: Kernel) -> Build | None:
        if not (kernel.source or "").strip():
            return failed(kernel, Cause.NO_SOURCE, "The source has no code for this kernel.")
        if need := unmet_need(kernel, self.toolchain):
            return failed(kernel, Cause.NOT_INSTALLED, need)
        if cached := self.cache.find(kernel):
            return cached
        if kernel.language is Language.PYTHON:
            return None
        if "PYBIND11_MODULE" not in (code := SourceFiles(kernel).code) and not binds_with_tvm_ffi(code):
            reason = f"It has no PYBIND11_MODULE, so it exports no `{kernel.entry or 'forward'}` to call."
            return failed(kernel, Cause.BUILD_ERROR, reason)
        return None

    def _submit_units(self, pending: list[tuple[int, Kernel]]) -> list[Build]:
        units = plan_units(examine_all(pending, self.surveyor, self.pool.jobs), self.pool.jobs)
        for unit in with_a_head_start(units, self.pool.jobs):
            self._submit_unit(unit)
        return []

    def _submit_unit(self, unit: Unit) -> None:
        self._submit(unit.order, [member.kernel for member in unit.members], partial(self._build_unit, unit))

    def _submit_inline(self, kernels: list[tuple[int, Kernel]]) -> None:
        if len(kernels) == 1 or (len(kernels) >= SLOW_UNIT and self.pool.jobs > 1):
            self._submit_alone(*kernels.pop(0))  # the first verdict needn't wait for the rest
        if kernels:
            self._submit(kernels[0][0], [kernel for _, kernel in kernels], partial(self._group, kernels))

    def _group(self, kernels: list[tuple[int, Kernel]]) -> list[Build]:
        extensions = self.inline.find_extensions(kernels, self.pool.jobs)
        self._submit_groups(plan_groups(extensions, self.pool.jobs))
        sharing = {extension.order for extension in extensions}
        for order, kernel in kernels:
            if order not in sharing:
                self._submit_alone(kernels[-1][0] + 0.5, kernel)  # after every group: it may hang
        return []

    def _submit_groups(self, groups: list[list[Extension]]) -> None:
        for group in groups:
            if len(group) == 1:
                self._submit_alone(group[0].order, group[0].kernel)
            else:
                self._submit(
                    group[0].order, [each.kernel for each in group], partial(self._build_group, group)
                )

    def _submit_alone(self, order: float, kernel: Kernel) -> None:
        self._submit(order, [kernel], partial(self._build_python, kernel))

    def _submit(self, order: float, kernels: list[Kernel], work: Callable[[], list[Build]]) -> None:
        self._start(order, partial(self._guarded, kernels, work))

    def _guarded(self, kernels: list[Kernel], work: Callable[[], list[Build]]) -> list[Build]:
        try:
            try:
                builds = work()
            except FileNotFoundError:  # the cache was deleted under it
                builds = work()
        except OSError as error:
            reason = f"Building failed on this machine: {error.strerror or error}. Check the cache's folder."
            lost = isinstance(error, FileNotFoundError)
            return [
                failed(kernel, Cause.MACHINE_FAILED, CACHE_LOST if lost else reason) for kernel in kernels
            ]
        except Stopped:
            raise
        except Exception as error:
            reason = scrub_log(f"sitegen failed while building it: {type(error).__name__}: {error}.", 400)
            return [failed(kernel, Cause.HARNESS_FAILED, reason) for kernel in kernels]
        for build in builds:
            self.cache.save(build)
        return [_unless_a_folder_is_absent(build) for build in builds]

    def _build_unit(self, unit: Unit) -> list[Build]:
        progress = self.builder.build(unit)
        for retry in progress.retries:
            self._submit_unit(retry)
        return progress.builds

    def _build_group(self, group: list[Extension]) -> list[Build]:
        outcome = self.inline.build(group)
        self._submit_groups(outcome.retries)
        return outcome.builds

    def _build_python(self, kernel: Kernel) -> list[Build]:
        return [build_python(kernel, self.toolchain, self.cache, self.pool.stopped)]


def _unless_a_folder_is_absent(build: Build) -> Build:
    """A header that wasn't found may lie in an include folder that this machine lacks."""
    kernel = build.kernel
    for folder in kernel.build.include_dirs if build.cause is Cause.UNKNOWN_FILE else ():
        is_its_own = any(path.startswith(f"{folder.rstrip('/')}/") for path, _ in kernel.headers)
        if not is_its_own and not Path(absolute(folder)).is_dir():
            reason = f"The include folder {scrub_log(folder)} doesn't exist on this machine. {build.reason}"
            return failed(kernel, Cause.NOT_INSTALLED, reason, build.log)
    return build

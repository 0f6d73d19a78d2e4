"""Lint a collection, unit by unit."""

import re
import threading
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from sitegen.evaluation.compiling.blame import machine_fault, sharing_could_cause, slimming_could_cause
from sitegen.evaluation.compiling.cache import BuildCache
from sitegen.evaluation.compiling.headers import Surveyor
from sitegen.evaluation.compiling.pool import Pool
from sitegen.evaluation.compiling.process import run_tool
from sitegen.evaluation.compiling.units import Member, Unit, alone, examine_all, plan_units, windows
from sitegen.evaluation.isolation import scrub_log
from sitegen.evaluation.linting.layout import Findings, Layout
from sitegen.evaluation.linting.tool import ANALYZER_CHECKS, CHECKS, ClangTidy, lint_unavailable
from sitegen.model import Diagnostic, Kernel, Language, Lint
from sitegen.parsers.compiler import Message

_Linted = tuple[Kernel, Lint]


def lint_kernels(
    kernels: Iterable[Kernel], *, jobs: int | None = None, stop: threading.Event | None = None
) -> Iterator[tuple[Kernel, Lint]]:
    """Yield a Lint for every kernel; `unavailable` says why where clang-tidy couldn't read one."""
    twins: dict[tuple[Language, str], list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        twins[kernel.language, kernel.digest].append(kernel)
    distinct = [same[0] for same in twins.values()]
    with closing(_lint_distinct(distinct, Pool(jobs, stop))) as results:
        for first, lint in results:
            for kernel in twins[first.language, first.digest]:
                yield kernel, replace(lint, task=kernel.task.digest, kernel=kernel.digest)


def _lint_distinct(kernels: list[Kernel], pool: Pool[_Linted]) -> Generator[_Linted, None, None]:
    reason = lint_unavailable()
    try:
        linter = None if reason else _Linter(ClangTidy.detect(), pool)
    except OSError as error:
        linter, reason = None, _machine_failed(error)
    if linter is None:
        yield from _unavailable(kernels, reason or "")
        return
    for window in windows(kernels, pool.jobs):
        pool.submit(window[0][0], partial(linter.plan, window))
    yield from pool.results()


def _unavailable(kernels: Iterable[Kernel], reason: str) -> list[_Linted]:
    return [(kernel, Lint(unavailable=reason)) for kernel in kernels]


def _machine_failed(error: OSError) -> str:
    return f"Linting failed on this machine: {error.strerror or error}."


class _Linter:
    def __init__(self, tool: ClangTidy, pool: Pool[_Linted]) -> None:
        self.tool, self.pool = tool, pool
        self.cache = BuildCache(tool.toolchain)
        self.surveyor = Surveyor(tool.toolchain, self.cache, pool.stopped)

    def plan(self, window: Sequence[tuple[int, Kernel]]) -> Iterator[_Linted]:
        readable = []
        for order, kernel in window:
            if reason := self._why_not(kernel):
                yield kernel, Lint(unavailable=reason)
            else:
                readable.append((order, kernel))
        try:
            members = examine_all(readable, self.surveyor, self.pool.jobs)
        except OSError as error:
            yield from _unavailable((kernel for _, kernel in readable), _machine_failed(error))
            return
        # Nothing is linked, so there is no __constant__ budget to keep to.
        for unit in plan_units([replace(member, constant_bytes=0) for member in members], self.pool.jobs):
            self._submit(unit)

    def _why_not(self, kernel: Kernel) -> str | None:
        if not kernel.source:
            return "The source has no code for this kernel."
        if kernel.language is Language.PYTHON:
            return "clang-tidy reads C++ and CUDA, and this kernel is Python."
        if header := self.tool.lacks(kernel.source):
            return f"This machine lacks the header {header}; install the library that provides it."
        return self.tool.toolchain.missing(kernel.language)

    def _submit(self, unit: Unit) -> None:
        if unit.members:
            self.pool.submit(unit.order, partial(self._lint_guarded, unit))

    def _lint_guarded(self, unit: Unit) -> list[_Linted]:
        try:
            return self._lint(unit)
        except OSError as error:
            return _unavailable((member.kernel for member in unit.members), _machine_failed(error))

    def _run(self, unit: Unit, checks: str) -> Findings | None:
        with self.cache.scratch() as folder:
            layout = Layout.write(unit, folder)
            command = self.tool.command(unit.language, layout.file, layout.flags, checks)
            finished = run_tool(command, folder, self.pool.stopped)
        # It exits with 1 where the code has errors, having said what they are.
        read_it = finished.code == 0 or (finished.code == 1 and "error: " in finished.output)
        return layout.read(finished.output) if read_it else None

    def _lint(self, unit: Unit) -> list[_Linted]:
        findings = self._run(unit, CHECKS)
        if unit.shared and (findings is None or findings.derailed):
            for part in unit.halves() if len(unit.members) > 1 else [alone(unit.members[0], slim=unit.slim)]:
                self._submit(part)
            return []
        if findings is None:
            return _unavailable([unit.members[0].kernel], "clang-tidy crashed or was killed.")
        if reason := next(filter(None, map(_unreadable_header, findings.foreign_errors)), None):
            return _unavailable((member.kernel for member in unit.members), reason)

        errors = {member: _first_error(found) for member, found in findings.own.items()}
        sound = [member for member, error in errors.items() if error is None]
        if sound and len(sound) < len(errors) and (analysed := self._run(unit.of(sound), ANALYZER_CHECKS)):
            # One kernel's error turns the analyser off for the whole unit.
            for member, found in analysed.own.items():
                findings.own[member] += found

        results, need_whole_header = [], []
        for member, error in errors.items():
            if error and (reason := machine_fault(error)):
                results += _unavailable([member.kernel], reason)
            elif error and unit.shared and sharing_could_cause(member, error):
                self._submit(alone(member, slim=unit.slim))
            elif error and unit.slim and slimming_could_cause(member, error, self.surveyor):
                need_whole_header.append(member)
            else:
                results.append(self._linted(member, findings.own[member]))
        self._submit(replace(unit.of(need_whole_header), slim=False))
        return results

    def _linted(self, member: Member, diagnostics: list[Diagnostic]) -> _Linted:
        ordered = sorted(set(diagnostics), key=lambda d: (d.line or 0, d.column or 0, d.check, d.message))
        return member.kernel, Lint(diagnostics=tuple(ordered), tool=self.tool.version)


def _first_error(diagnostics: list[Diagnostic]) -> Message | None:
    errors = (found.message for found in diagnostics if found.severity == "error")
    return next((Message("error", text, block=text) for text in errors), None)


def _unreadable_header(error: Diagnostic) -> str | None:
    """Clang reads nothing after a missing header, and that silence must not pass for a clean result."""
    if re.search("file not found|cannot find CUDA|unknown argument", error.message):
        return f"clang-tidy can't read the headers on this machine: {scrub_log(error.message)}."
    return None

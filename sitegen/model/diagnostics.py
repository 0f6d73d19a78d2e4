"""What the compiler, the linter and the sanitizer say about a kernel's source."""

from dataclasses import dataclass

from sitegen.model.record import Record


@dataclass(frozen=True, slots=True)
class Note:
    line: int | None
    column: int | None
    message: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    line: int | None  # in the kernel's own file; None where it lies elsewhere
    column: int | None
    check: str
    message: str
    severity: str = "warning"
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, slots=True)
class FunctionResources:
    name: str
    registers: int = 0
    shared_bytes: int = 0
    stack_bytes: int = 0
    spill_store_bytes: int = 0
    spill_load_bytes: int = 0


@dataclass(frozen=True)
class CompilerReport:
    compiler: str = ""
    flags: tuple[str, ...] = ()
    functions: tuple[FunctionResources, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Lint(Record):
    diagnostics: tuple[Diagnostic, ...] = ()
    tool: str = ""
    unavailable: str = ""


@dataclass(frozen=True, kw_only=True)
class SanitizerReport(Record):
    diagnostics: tuple[Diagnostic, ...] = ()  # `check` is "memcheck" or "racecheck"
    tool: str = ""
    unavailable: str = ""

"""Read clang-tidy's text output."""

import re
from dataclasses import dataclass, field

from sitegen.model import Diagnostic, Note

# Quoted source and caret lines are indented, so the first character rules most lines out.
_HEADLINE = re.compile(
    r"\n(?:(\S[^:\n]*+(?::[\\/][^:\n]*+)?):(\d{1,9}):(\d{1,9}): )?(warning|error|fatal error|note): ([^\n]*)"
)
_CHECKS = re.compile(r"([\w#+.-]+)[\w#+.,=-]*\]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

_Place = tuple[int | None, int | None]  # line and column


@dataclass(slots=True)
class _Entry:
    path: str
    line: int | None
    column: int | None
    severity: str
    text: str
    notes: list[Note] = field(default_factory=list)

    def diagnostic(self) -> Diagnostic:
        message, _, tail = self.text.rpartition(" [")
        checks = _CHECKS.fullmatch(tail) if message else None
        check, message = (checks[1], message) if checks else ("", self.text)
        return Diagnostic(self.line, self.column, check, message, self.severity, tuple(self.notes))


def parse_clang_tidy(text: str) -> dict[str, tuple[Diagnostic, ...]]:
    """Diagnostics by the path they name ("" for none), in order and without repeats.

    A note has a line only where it lies in the same file as its diagnostic.
    """
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    entries: list[_Entry] = []
    for path, line, column, severity, message in _HEADLINE.findall("\n" + text):
        place: _Place = (int(line), int(column)) if line else (None, None)
        if severity != "note":
            entries.append(_Entry(path, *place, severity.removeprefix("fatal "), message.rstrip()))
        elif entries:
            own: _Place = place if path == entries[-1].path else (None, None)
            entries[-1].notes.append(Note(*own, message.rstrip()))
    by_path: dict[str, dict[tuple[int | None, int | None, str], Diagnostic]] = {}
    for entry in entries:
        by_path.setdefault(entry.path, {}).setdefault(
            (entry.line, entry.column, entry.text), entry.diagnostic()
        )
    return {path: tuple(found.values()) for path, found in by_path.items()}

"""Match a file's headers to the expected columns, and type its cells."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from sitegen.errors import UserError
from sitegen.sources.tables.cells import READERS, Kind, trimmed
from sitegen.sources.tables.numbers import Convention

RawRow = tuple[int, Mapping[Any, Any]]  # its line or row number, and its cells by header

_SPREADSHEET_CELL = 32_767  # characters; Excel cuts a longer cell off without a word


class UnrelatedTableError(UserError):
    """None of the expected columns is there."""


@lru_cache(maxsize=1024)
def _fold(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).casefold()


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind]
    required: tuple[str, ...]

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {_fold(column): column for column in self.kinds}

    def column(self, header: object) -> str | None:
        """Letter case, spaces and punctuation don't count."""
        return self._folded.get(_fold(str(header)))

    def count_known(self, headers: Iterable[object]) -> int:
        return len({self.column(header) for header in headers} - {None})


@dataclass
class Table:
    label: str
    schema: Schema
    level: int | None = None  # from a name such as level_1.parquet
    unit: str = "row"  # what a place counts
    default_decimal_mark: str = "."
    columns: set[str] = field(default_factory=set)
    rows: list[dict[str, Any]] = field(default_factory=list)  # an empty cell has no key
    places: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def at(self, place: int) -> str:
        return f"{self.label}, {self.unit} {place}"

    def match_headers(self, headers: Iterable[Any], place: int) -> dict[Any, str]:
        """The expected column that each header names, less those that name none."""
        matched: dict[Any, str] = {}
        for header in headers:
            if column := self.schema.column(header):
                if column in matched.values():
                    raise UserError(f"{self.at(place)}: two columns are both {column}; remove one.")
                matched[header] = column
        self.columns.update(matched.values())
        return matched

    def fill(self, raw_rows: Iterable[RawRow]) -> None:
        """An unreadable cell is left empty, with a warning. Blank rows are skipped."""
        plans: dict[tuple[Any, ...], list[tuple[Any, str, Kind, Any]]] = {}
        shared: dict[str, str] = {}
        written_numbers: list[tuple[int, dict[str, Any], str, str]] = []
        number, shared_text = Kind.NUMBER, Kind.SHARED_TEXT  # looking up a member is slow, for every cell
        for place, raw in raw_rows:
            if (plan := plans.get(headers := tuple(raw))) is None:
                kinds = self.schema.kinds
                matched = self.match_headers(headers, place).items()
                plan = plans[headers] = [
                    (key, name, kinds[name], READERS[kinds[name]]) for key, name in matched
                ]
            row: dict[str, Any] = {}
            for header, column, kind, read in plan:
                if (value := raw[header]) is None:
                    continue
                try:
                    cell = read(value)
                except (ValueError, RecursionError) as error:
                    self.warnings.append(f"{self.at(place)}: the {column} cell is left out: {error}.")
                    continue
                if cell is None:
                    continue
                row[column] = shared.setdefault(cell, cell) if kind is shared_text else cell
                if type(value) is str:
                    if kind is number:
                        written_numbers.append((place, row, column, trimmed(value)))
                    elif len(value) == _SPREADSHEET_CELL:
                        self.warnings.append(
                            f"{self.at(place)}: a spreadsheet may have cut the {column} cell off."
                        )
            if row:
                self.rows.append(row)
                self.places.append(place)
        if plans:
            self.require_columns({header for headers in plans for header in headers})
        self._settle(written_numbers)

    def require_columns(self, headers: Iterable[Any]) -> None:
        missing = [column for column in self.schema.required if column not in self.columns]
        unknown = sorted(str(header) for header in headers if not self.schema.column(header))
        if missing:
            close = difflib.get_close_matches(missing[0], unknown, n=1)
            hint = f"is {close[0]!r} meant?" if close else f"it needs {', '.join(self.schema.required)}."
            error = UnrelatedTableError if len(self.columns) < 2 else UserError
            raise error(f"{self.label} has no column {' or '.join(missing)}; {hint}")
        absent = [column for column in self.schema.kinds if column not in self.columns]
        for header in unknown:
            for column in difflib.get_close_matches(header, absent, n=1, cutoff=0.8):
                self.warnings.append(f"{self.label}: the column {header!r} is ignored; is {column} meant?")

    def _settle(self, numbers: list[tuple[int, dict[str, Any], str, str]]) -> None:
        convention = Convention.of({text for *_, text in numbers}, self.default_decimal_mark)
        for place, row, column, text in numbers:
            settled = convention.settle(text)
            if settled is None:
                readings = f"{text.replace(',', '.')} or {re.sub('[.,]', '', text)}"
                raise UserError(
                    f"{self.at(place)}: {column} is {text!r}, which could be {readings}; "
                    "save the file with one decimal mark and no thousands separators."
                )
            if settled != text:
                row[column] = float(settled)

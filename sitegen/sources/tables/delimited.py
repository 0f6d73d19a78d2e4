"""CSV and TSV files, with any of the usual separators and anything above the header.

Every message names a line, and neither pandas nor pyarrow tells on which one a row starts.
"""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from sitegen.errors import UserError
from sitegen.sources.files import open_text
from sitegen.sources.tables.lines import Lines
from sitegen.sources.tables.table import RawRow, Table, UnrelatedTableError

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_LONGEST_HEADER = 100_000  # characters
_NO_FIELD_LIMIT = 2**31 - 1  # an over-long cell is refused by itself, and its row is kept


def delimited_rows(path: Path, table: Table) -> Iterator[RawRow]:
    table.unit = "line"
    csv.field_size_limit(_NO_FIELD_LIMIT)
    with open_text(path) as file:
        header_line, separator, headers = _find_header(file, table)
        table.default_decimal_mark = "," if separator == ";" else "."
        table.match_headers(headers, header_line)
        table.require_columns(headers)
        lines = Lines(file, escape='"')
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        place = header_line + 1
        for cells in reader:
            lines.end_cell()
            if lines.exhausted:  # the strict mode would tell too, but it also refuses padded quotes
                raise UserError(f"{table.at(place)}: a quoted cell never ends; the file is cut short.")
            if any(cell.strip() for cell in cells[len(headers) :]):
                raise UserError(
                    f"{table.at(place)} has {len(cells)} cells under {len(headers)} headers; "
                    f"quote every cell that holds {separator!r} or a line break."
                )
            if 1 < len(cells) < len(headers) and lines.unterminated:
                raise UserError(
                    f"{table.at(place)} has {len(cells)} of {len(headers)} cells; the file is cut short."
                )
            if cells[1:] != headers[1:]:  # joined files repeat the header
                yield place, dict(zip(headers, cells, strict=False))
            place = header_line + reader.line_num + lines.skipped + 1


def _find_header(file: TextIO, table: Table) -> tuple[int, str, list[str]]:
    """The first line that names two expected columns. Leaves the file just after it."""
    rows = []
    for number, line in enumerate(
        islice(iter(partial(file.readline, _LONGEST_HEADER), ""), _HEADER_WITHIN), 1
    ):
        splits = {
            mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in _SEPARATORS
        }
        separator = max(splits, key=lambda mark: (table.schema.count_known(splits[mark]), len(splits[mark])))
        if table.schema.count_known(splits[separator]) >= 2:
            return number, separator, splits[separator]
        rows.append([cell for cell in splits[separator] if cell.strip()])
    raise UnrelatedTableError(
        f"{table.label} has no header with {table.schema.wanted} in its first {_HEADER_WITHIN} lines. "
        + table.offer(next((row for row in rows if len(row) > 1), ()))
    )

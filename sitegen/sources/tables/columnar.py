"""Parquet and Arrow files, a batch at a time so that no table is in memory twice."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from sitegen.errors import UserError
from sitegen.sources.files import open_bytes
from sitegen.sources.tables.table import RawRow, Table

_BATCH_ROWS = 512
_BUFFER_BYTES = 1 << 20


def parquet_rows(path: Path, table: Table) -> Iterator[RawRow]:
    def batches(file: BinaryIO) -> Iterable[Any]:
        from pyarrow import parquet  # type: ignore[import-untyped, unused-ignore]

        reader = parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        yield from reader.iter_batches(_BATCH_ROWS, use_threads=False)

    return _rows(path, table, batches, "Parquet")


def arrow_rows(path: Path, table: Table) -> Iterator[RawRow]:
    def batches(file: BinaryIO) -> Iterable[Any]:
        from pyarrow import ipc

        random_access = file.read(6) == b"ARROW1"
        file.seek(0)
        if random_access:
            reader = ipc.open_file(file)
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from ipc.open_stream(file)

    return _rows(path, table, batches, "Arrow")


def _rows(
    path: Path, table: Table, batches: Callable[[BinaryIO], Iterable[Any]], kind: str
) -> Iterator[RawRow]:
    from pyarrow import ArrowException

    with open_bytes(path) as file:
        try:
            place = 0
            for batch in batches(file):
                table.match_headers(batch.schema.names, place + 1)
                for row in batch.to_pylist():
                    place += 1
                    yield place, row
        except (ArrowException, OSError, UnicodeDecodeError) as error:
            detail = str(error).partition("\n")[0].partition(". ")[0][:120]
            raise UserError(f"{path} is cut short or not a {kind} file ({detail}); copy it again.") from error

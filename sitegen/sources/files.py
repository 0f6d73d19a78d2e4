"""Open files as people save them, and say what is wrong with those that can't be read."""

import codecs
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from sitegen.errors import UserError
from sitegen.parsers.literal import MAX_CHARACTERS

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SKIPPED_FOLDERS = {"__pycache__", "__MACOSX", "node_modules"}


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    """Bytes that aren't UTF-8 are Windows-1252, which has all of Latin-1's letters."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("sitegen-cp1252", _as_windows_text)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            if file.peek(len(_LFS_POINTER)).startswith(_LFS_POINTER):
                raise UserError(f"{path} is a Git LFS pointer, not the data; run `git lfs pull` beside it.")
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path} is cut short or damaged ({error}); copy it again.") from error
    except OSError as error:
        raise UserError(f"Can't read {path}: {error.strerror or error}.") from error


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Decodes UTF-8, UTF-16, UTF-32 and Latin-1, gzipped or not. Every line ends in a line feed."""
    with open_bytes(path) as file:
        stream = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        encoding = _encoding(stream.peek(256)[:256])
        errors = "sitegen-cp1252" if encoding == "utf-8-sig" else "replace"
        with io.TextIOWrapper(stream, encoding, errors) as text:
            yield text


def _encoding(start: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(mark):
            return encoding
    if start.count(0) > len(start) // 4:  # UTF-16 with no mark: ASCII leaves every other byte zero
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    return "utf-8-sig"


def read_text(path: Path) -> str:
    """For source code and other small files."""
    with open_text(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{path} is over the limit of {MAX_CHARACTERS:,} characters for a source file.")
    return text


@contextmanager
def json_errors(path: Path, first_line: int = 1) -> Iterator[None]:
    """Names the place of whatever the JSON parser refuses."""
    try:
        yield
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos :].strip()
        cut = not rest or error.msg.startswith("Unterminated")
        cause = "the JSON is cut short" if cut else f"not valid JSON ({error.msg.removesuffix(' at')})"
        line = first_line + error.lineno - 1
        raise UserError(f"{path}, line {line}, column {error.colno}: {cause}.") from error
    except RecursionError:
        raise UserError(f"{path}, line {first_line}: the JSON is nested too deeply.") from None
    except ValueError as error:
        raise UserError(f"{path}, line {first_line}: a number is too long to read.") from error


def read_json(path: Path) -> Any:
    with open_text(path) as file, json_errors(path):
        return json.load(file)


def files_under(root: Path) -> list[Path]:
    """In a fixed order, less hidden files and virtual environments. Links are followed, loops are not."""

    def refuse(error: OSError) -> None:
        raise UserError(f"Can't read {error.filename}: {error.strerror}.") from error

    found: list[Path] = []
    for name, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(name)
        loops = folder.is_symlink() and any(
            parent.resolve().is_relative_to(folder.resolve())
            for parent in folder.parents
            if parent.is_relative_to(root)
        )
        if loops or ("pyvenv.cfg" in files and folder != root):
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS - {each for each in folders if each[0] == "."})
        found += [folder / file for file in sorted(files) if file[0] != "."]
    return found

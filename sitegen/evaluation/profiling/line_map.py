"""Find the line of a kernel's own files that a tool means by a file and line of the build."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from sitegen.evaluation.compiling.cache import jit_cache_variables
from sitegen.evaluation.profiling.job import ProfileJob
from sitegen.model import Language
from sitegen.parsers.compiler import MODULE_NAME

_BUILT_FILE = re.compile(rf"{MODULE_NAME.pattern}(?:_(?P<header>\d+))?\.\w+")
_EXTENSION_FILE = "cuda.cu"  # into which torch's load_inline joins its strings
# What Python's escapes, quotes and f-strings add to a line or take from it.
_SPELLING = re.compile(r"""\\n|[\s{}\\"',]""")
# Triton 3.6 tells ptxas nothing of inlining, and notes the calls only in comments, from the innermost out.
_INLINED = re.compile(r"// (?P<file>\S+):(?P<number>\d+):\d+(?P<calls>(?: @\[ \S+)+)")


class OwnLine(NamedTuple):
    file: str  # empty for the kernel's own, or one of its headers
    number: int


class LineMap:
    def __init__(self, job: ProfileJob) -> None:
        self._job = job
        self._headers = [name for name, _ in job.kernel.headers]

    def own_line(self, path: str, number: int, function: str) -> OwnLine | None:
        """None for a library's file, or for text that the kernel made up as it ran."""
        name = PurePosixPath(path).name
        built = _BUILT_FILE.fullmatch(name)
        if self._job.kernel.language is not Language.PYTHON:
            if built and built["header"] and int(built["header"]) < len(self._headers):
                return OwnLine(self._headers[int(built["header"])], number)
            return OwnLine("", number) if built else None
        if built and name.endswith(".py"):  # by any kernel's name: Triton's cache shares equal functions
            return OwnLine("", number)
        if built or name == _EXTENSION_FILE:
            places = {lines.get(number) for words, lines in self._extensions if function in words}
            return places.pop() if len(places) == 1 else None
        beside = f"/{Path(self._job.artifact.path).parent.name}/"
        return next((OwnLine(file, number) for file in self._headers if path.endswith(beside + file)), None)

    def triton_calls(self, function: str, paths: Collection[str]) -> dict[tuple[str, int], set[OwnLine]]:
        """By the name and line of a library's file, the lines that a Triton function reaches it from.

        `paths` are the files that the function's instructions come from.
        """
        calls, files = defaultdict(set), {PurePosixPath(path).name for path in paths}
        is_python = self._job.kernel.language is Language.PYTHON
        cache = jit_cache_variables("kernels").get("TRITON_CACHE_DIR")
        for ptx in Path(cache).glob(f"*/{function}.ptx") if cache and is_python else ():
            for found in _INLINED.finditer(ptx.read_text(encoding="utf-8", errors="replace")):
                chain = re.findall(r"(\S+):(\d+):\d+", found["calls"])
                own = (self.own_line(name, int(number), function) for name, number in chain if name in files)
                if call := next(filter(None, own), None):
                    calls[found["file"], int(found["number"])].add(call)
        return calls

    @cached_property
    def _extensions(self) -> list[tuple[set[str], dict[int, OwnLine]]]:
        """The words of each CUDA file that the kernel had compiled, and where its lines are written."""
        kernel, found = self._job.kernel, []
        for file in sorted(Path(self._job.artifact.path).parent.glob(f"*/{_EXTENSION_FILE}")):
            compiled = file.read_text(encoding="utf-8", errors="replace")
            lines = {
                number: OwnLine(name, written)
                for name, text in (*kernel.headers, ("", kernel.source or ""))
                for number, written in align(compiled, text).items()
            }
            found.append((set(re.findall(r"\w+", compiled)), lines))
        return found


def align(compiled: str, written: str) -> dict[int, int]:
    """For lines of a compiled text, their numbers in the file whose strings it was put together from.

    A line that the file has once is an anchor. Another lies as far from a neighbouring anchor in both texts:
    if it reads the same there, or if the anchors on both sides agree, as around a value in an f-string.
    """
    ours, theirs = _bare_lines(compiled), _bare_lines(written)
    places = defaultdict(list)
    for number, text in theirs.items():
        places[text].append(number)
    anchors = {
        number: places[text][0] - number for number, text in ours.items() if len(places[text]) == 1 and text
    }
    above, below = _nearest(anchors, list(ours)), _nearest(anchors, list(reversed(ours)))
    aligned: dict[int, int] = {}
    for number, text in ours.items():
        shifts = [side[number] for side in (above, below) if number in side]
        agreed = len(shifts) == 2 and shifts[0] == shifts[1]
        for there in (number + shift for shift in shifts):
            if agreed or (there in theirs and text in theirs[there]):
                aligned.setdefault(number, there)
    return aligned


def _bare_lines(text: str) -> dict[int, str]:
    return {number: _SPELLING.sub("", line) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1)}


def _nearest(anchors: dict[int, int], numbers: list[int]) -> dict[int, int]:
    """For each line, the shift of the last anchor met on the way to it."""
    nearest, shift = {}, None
    for number in numbers:
        if (shift := anchors.get(number, shift)) is not None:
            nearest[number] = shift
    return nearest

"""Read a kernel from its file, with the local headers that it includes."""

import posixpath
import re
from pathlib import Path, PurePosixPath

from sitegen.model import Language
from sitegen.sources.drafts import KernelDraft, TaskDraft
from sitegen.sources.files import read_text
from sitegen.sources.task_files import printable

LANGUAGES = {".cu": Language.CUDA, ".cpp": Language.CPP, ".cc": Language.CPP, ".py": Language.PYTHON}

_COMMENT_OR_INCLUDE = re.compile(
    r'^[ \t]*#[ \t]*include[ \t]*"([^"\n\0]{1,200})"|//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"',
    re.MULTILINE | re.DOTALL,
)


def is_kernel_file(path: Path) -> bool:
    return path.suffix.lower() in LANGUAGES


def read_kernel(path: Path, task: TaskDraft, name: str, root: Path, warnings: list[str]) -> KernelDraft:
    """Headers outside `root` are left out, since a kernel's headers are published with it."""
    language, source = LANGUAGES[path.suffix.lower()], read_text(path)
    headers = () if language is Language.PYTHON else _local_headers(path, source, root, warnings)
    name = printable(name)
    return KernelDraft(task, name, language, source, filename=name + path.suffix, headers=headers)


def _local_headers(kernel: Path, source: str, root: Path, warnings: list[str]) -> tuple[tuple[str, str], ...]:
    """Each under its path from the kernel's folder, so that writing them out keeps every include valid."""
    headers: dict[str, str] = {}
    seen = {kernel.resolve()}
    pending = [(kernel.name, source)]
    while pending:
        includer, text = pending.pop()
        for included in filter(None, _COMMENT_OR_INCLUDE.findall(text)):
            candidates = (posixpath.join(posixpath.dirname(includer), included), included)
            name = next(
                (each for each in map(posixpath.normpath, candidates) if (kernel.parent / each).is_file()), ""
            )
            if not name or (file := (kernel.parent / name).resolve()) in seen:
                continue  # the compiler looks among its own headers next
            seen.add(file)
            if _may_publish(name, file, root):
                headers[name] = read_text(file)
                pending.append((name, headers[name]))
            else:
                warnings.append(
                    f'{kernel}: "{included}" is not read, as it is hidden or lies outside {root}.'
                )
    return tuple(sorted(headers.items()))


def _may_publish(name: str, file: Path, root: Path) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") and part != ".." for part in (*path.parts, file.name))
    return not hidden and not path.is_absolute() and file.is_relative_to(root.resolve())

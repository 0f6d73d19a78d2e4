"""Read a kernel from its file, with the local headers and modules that it uses."""

import os
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from sitegen.model import Language
from sitegen.parsers.includes import quoted_includes
from sitegen.sources.drafts import KernelDraft, TaskDraft
from sitegen.sources.files import read_text
from sitegen.sources.task_files import printable

LANGUAGES = {".cu": Language.CUDA, ".cpp": Language.CPP, ".cc": Language.CPP, ".py": Language.PYTHON}

_IMPORT = re.compile(r"^[ \t]*(?:from +(\w[\w.]*) +)?import +(\([^()]*\)|[\w., ]+)", re.MULTILINE)
_NAMED_SOURCE = re.compile(r"""["'](\w[\w./ -]{0,200}\.(?:cu|cuh|cpp|cc|h|hpp))["']""")
_LIBRARIES = {"torch", "triton", "numpy", "einops", *sys.stdlib_module_names}  # triton.py is a kernel's name


def is_kernel_file(path: Path) -> bool:
    return path.suffix.lower() in LANGUAGES


def read_kernel(path: Path, task: TaskDraft, name: str, root: Path, warnings: list[str]) -> KernelDraft:
    """Files outside `root` are left out, since what a kernel uses is published with it."""
    source, name = read_text(path), printable(name)
    headers = _local_files(path, source, root, warnings)
    return KernelDraft(task, name, LANGUAGES[path.suffix.lower()], source, name + path.suffix, headers)


def _local_files(kernel: Path, source: str, root: Path, warnings: list[str]) -> tuple[tuple[str, str], ...]:
    """Each under its path from the kernel's folder, so that writing them out keeps every reference valid."""
    texts: dict[str, str] = {}
    seen = {kernel.resolve()}
    pending = [(kernel.name, source)]
    while pending:
        user, text = pending.pop()
        for wanted in _python_needs(text) if user.endswith(".py") else quoted_includes(text):
            candidates = map(posixpath.normpath, (posixpath.join(posixpath.dirname(user), wanted), wanted))
            # pathlib's test raises on a name that is too long
            name = next((each for each in candidates if os.path.isfile(kernel.parent / each)), "")  # noqa: PTH113
            if not name or (file := (kernel.parent / name).resolve()) in seen:
                continue  # not found here means a library's
            seen.add(file)
            if _may_publish(name, file, root):
                texts[name] = read_text(file)
                pending.append((name, texts[name]))
            else:
                warnings.append(f'{kernel}: "{wanted}" is not read: it is hidden or lies outside {root}.')
    return tuple(sorted(texts.items()))


def _python_needs(text: str) -> Iterator[str]:
    """The files that its imports could mean, and the C++ and CUDA files that it names."""
    yield from _NAMED_SOURCE.findall(text)
    for package, names in _IMPORT.findall(text):
        for name in re.findall(r"(?:^|[,(])\s*(\w[\w.]*)", names):
            parts = f"{package}.{name}".lstrip(".").split(".")
            for depth in range(0 if parts[0] in _LIBRARIES else len(parts)):
                module = "/".join(parts[: depth + 1])
                yield from (f"{module}.py", f"{module}/__init__.py")


def _may_publish(name: str, file: Path, root: Path) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") and part != ".." for part in (*path.parts, file.name))
    return not hidden and not path.is_absolute() and file.is_relative_to(root.resolve())

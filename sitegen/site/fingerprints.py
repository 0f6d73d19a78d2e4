"""Digests of everything that a file is made from, so that a rebuild skips it without reading a profile."""

import hashlib
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import sitegen
from sitegen.model import Kernel, Task
from sitegen.site.templating import read_bytes
from sitegen.store import Store

_PACKAGES_THAT_SHAPE_PAGES = ("analysis", "model", "parsers", "site", "store")
_LIBRARIES = ("altair", "jinja2", "markdown", "vl-convert-python")


def fingerprint(*parts: object) -> str:
    """Of strings, bytes, and anything whose repr holds all of its state."""
    digest = hashlib.sha256()
    for part in parts:
        if not isinstance(part, bytes):
            part = (part if isinstance(part, str) else f"\1{part!r}").encode("utf-8", "replace")
        digest.update(b"%d:" % len(part))
        digest.update(part)
    return digest.hexdigest()[:16]


def of_renderer(templates: dict[str, Path]) -> str:
    """Changes with sitegen's own code, the libraries that write markup, and any template."""
    package = Path(sitegen.__file__).parent
    code = [path for name in _PACKAGES_THAT_SHAPE_PAGES for path in sorted((package / name).rglob("*.py"))]
    names = sorted(name for name in templates if not name.startswith("static/"))
    files = [*code, *(templates[name] for name in names)]
    return fingerprint(names, *map(version, _LIBRARIES), *map(read_bytes, files))


def of_task(task: Task, store: Store) -> str:
    fields = task.name, task.slug, task.title, task.level, task.number, task.digest
    readable = [path for path in store.files(task) if path not in store.problems]
    return fingerprint(fields, task.display_source, *_names(readable))


def of_kernel(kernel: Kernel, store: Store) -> str:
    fields = kernel.id, kernel.name, kernel.entrant, kernel.language.value, kernel.sample, kernel.origin
    headers = [name for name, _ in kernel.headers]
    claims = vars(kernel.reported).values() if kernel.reported else ()
    texts = [claim for claim in claims if isinstance(claim, str)]
    figures = [claim if not isinstance(claim, str) else "" for claim in claims]
    return fingerprint(
        (fields, kernel.digest, headers, kernel.credit, figures), *texts, *_names(store.files(kernel))
    )


def _names(paths: Iterable[str]) -> list[str]:
    """Stored files never change, so their names stand for their content."""
    return sorted(path.rpartition(os.sep)[2] for path in paths)

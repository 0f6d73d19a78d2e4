"""Track the files that a build read from outside the kernel and the toolchain, so that a change shows.

A file is named as it is searched for. The name then means the same on another machine, and a search path
that now leads to another file counts as a change.
"""

import hashlib
import os
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from sitegen.evaluation.compiling.flags import absolute, folders_in_environment
from sitegen.evaluation.compiling.toolchain import Toolchain
from sitegen.model import BuildOptions
from sitegen.model.build_options import Provenance
from sitegen.parsers.compiler import missing_header, parse_dependencies, parse_messages

_SYSTEM = ("/usr/include", "/usr/lib", "/usr/lib64")


def provenance_of(toolchain: Toolchain, folder: Path, output: str, started: float, *own: Path) -> Provenance:
    """What the compilers that ran in `folder` read or missed, apart from the files in or below `own`."""
    errors = [message for message in parse_messages(output) if message.severity == "error"]
    read = [
        path for rule in folder.glob("*.d") for path in parse_dependencies(rule.read_text(errors="replace"))
    ]
    read += [error.file for error in errors]  # after a fatal error there is no list
    paths = [path for path in outside_only(read, toolchain) if not any(map(path.is_relative_to, own))]
    paths += _chosen_libraries(toolchain.options)
    names = {_name_of(path, toolchain.options) for path in paths}
    files = tuple(sorted(names | {header for error in errors if (header := missing_header(error))}))
    if any(started < path.stat().st_ctime <= time.time() for path in paths):
        return Provenance(files=files, digest="changed while it was read")
    return Provenance(files=files, digest=digest_of(files, toolchain.options))


def is_current(provenance: Provenance, options: BuildOptions) -> bool:
    """Whether a build with these located options would find those files as they were."""
    return digest_of(provenance.files, options) == provenance.digest


def digest_of(names: tuple[str, ...], options: BuildOptions) -> str:
    if not names:
        return ""
    folders = [*_searched(options), "/usr/include"]
    contents = [(name, (path := _found(name, folders)) and _content_of(path)) for name in names]
    return hashlib.sha256(repr(contents).encode(errors="replace")).hexdigest()[:20]


def outside_only(read: Iterable[str], toolchain: Toolchain) -> list[Path]:
    """Those absolute paths whose nearest known folder isn't the toolchain's."""
    prefix = Path(toolchain.cxx).resolve().parent.parent  # as of conda's compilers, or a cluster's
    compilers = [prefix / "include", prefix / "lib", prefix / "lib64", *prefix.glob("*-linux-*")]
    inside = {
        os.path.realpath(folder) for folder in (*toolchain.header_folders, *_SYSTEM, *map(str, compilers))
    }
    searched = {os.path.realpath(folder) for folder in _searched(toolchain.options)} - inside

    @lru_cache(None)
    def is_outside(folder: Path) -> bool:
        known = (str(each) for each in (folder, *folder.parents) if str(each) in inside | searched)
        return next(known, "") not in inside

    real = lru_cache(None)(Path.resolve)
    paths = [Path(path) for path in set(read) if path.startswith("/")]
    return [
        Path(os.path.normpath(path)) for path in paths if is_outside(real(path.parent)) and path.is_file()
    ]


def _searched(options: BuildOptions) -> list[str]:
    libraries = [flag[2:] for flag in options.link_flags if flag.startswith("-L")]
    libraries += [str(Path(flag).parent) for flag in options.link_flags if flag.startswith("/")]
    return [*options.include_dirs, *map(absolute, folders_in_environment()), "/usr/local/include", *libraries]


def _chosen_libraries(options: BuildOptions) -> list[Path]:
    named = [
        f"lib{flag[2:]}{end}" for flag in options.link_flags if flag[:2] == "-l" for end in (".so", ".a")
    ]
    named += [flag for flag in options.link_flags if flag.startswith("/")]
    return [path for name in named if (path := _found(name, _searched(options)))]


def _name_of(path: Path, options: BuildOptions) -> str:
    folders = _searched(options)
    names = (str(path.relative_to(folder)) for folder in folders if path.is_relative_to(folder))
    whole = f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
    return next((name for name in names if _found(name, folders) == path), whole)


def _found(name: str, folders: list[str]) -> Path | None:
    paths = [absolute(name)] if name.startswith("~") else [os.path.join(each, name) for each in folders]  # noqa: PTH118
    return next((Path(path) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113


def _content_of(path: Path) -> str:
    try:
        status = path.stat()
        return _hashed(path, status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(1 << 14)
def _hashed(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""Build the extensions of many Python kernels as one library, with torch's own commands.

Sharing never gives a verdict: a kernel that can't share, or has an error in a unit, is built by itself.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sitegen.evaluation.compiling.cache import BuildCache, content_key
from sitegen.evaluation.compiling.device_memory import constant_bytes
from sitegen.evaluation.compiling.extension_call import ExtensionCall, ExtensionRecord, replace_extension
from sitegen.evaluation.compiling.headers import Surveyor
from sitegen.evaluation.compiling.outcome import Artifact, Build, module_name
from sitegen.evaluation.compiling.python_kernels import (
    note_calls,
    run_prebuild,
    with_report,
    write_python,
    write_toolchain,
)
from sitegen.evaluation.compiling.source import SUFFIXES, SourceFiles
from sitegen.evaluation.compiling.toolchain import LIST_UNDEFINED, Toolchain
from sitegen.evaluation.compiling.units import Member, Unit, examine, unit_size, write_sources
from sitegen.model import Kernel
from sitegen.parsers.compiler import MODULE_NAME, missing_symbols, parse_messages

_LANGUAGES = {suffix: language for language, suffix in SUFFIXES.items()}
_DRIVER = """from torch.utils.cpp_extension import load
load("unit", {sources!r}, **{flags!r}, is_python_module=False)
"""


@dataclass(frozen=True, eq=False)
class Extension:
    """A kernel's one extension. Its C++ and CUDA files stay apart, as torch has them, in one namespace."""

    kernel: Kernel
    artifact: Artifact
    call: ExtensionCall
    files: tuple[Member, ...]

    @property
    def module(self) -> str:
        return self.files[0].source.module

    @property
    def order(self) -> int:
        return self.files[0].order


@dataclass
class SharedOutcome:
    builds: list[Build] = field(default_factory=list)
    retries: list[list[Extension]] = field(default_factory=list)  # one by itself is built alone


def plan_groups(extensions: Sequence[Extension], jobs: int) -> list[list[Extension]]:
    """Those with the same flags and headers, in groups of a size worth compiling."""
    alike = defaultdict(list)
    for extension in sorted(extensions, key=lambda extension: extension.order):
        headers = tuple((file.kernel.language, file.screening.includes) for file in extension.files)
        alike[json.dumps(extension.call.flags), headers].append(extension)
    groups = []
    for same in alike.values():
        size = math.ceil(len(same) / math.ceil(len(same) / unit_size(len(extensions), jobs)))
        groups += [same[start : start + size] for start in range(0, len(same), size)]
    return groups


@dataclass(frozen=True)
class InlineBuilder:
    toolchain: Toolchain
    cache: BuildCache
    surveyor: Surveyor
    stopped: Callable[[], bool]

    def find_extensions(self, numbered: list[tuple[int, Kernel]], jobs: int) -> list[Extension]:
        """What the kernels would compile, for those that could share a unit."""
        written = []
        for order, kernel in numbered:
            with suppress(OSError):  # building it alone says why
                if artifact := write_python(kernel, self.toolchain, self.cache).artifact:
                    written.append((order, kernel, artifact))
        noted = note_calls([Path(artifact.path) for *_, artifact in written], jobs, self.cache, self.stopped)
        found = (self._extension(*each, calls) for each, calls in zip(written, noted, strict=True))
        return [extension for extension in found if extension]

    def _extension(
        self, order: int, kernel: Kernel, artifact: Artifact, calls: list[ExtensionCall]
    ) -> Extension | None:
        if len(calls) != 1 or not (call := calls[0]).ordinary:
            return None
        texts = {_LANGUAGES[suffix]: text for suffix, text in call.files if suffix in _LANGUAGES}
        if len(texts) < len(call.files) or any(map(self.toolchain.missing, texts)):
            return None
        module = module_name(replace(kernel, source=content_key(artifact.path, call.key)))
        sources = [
            SourceFiles(replace(kernel, language=language, source=text, headers=()), module)
            for language, text in texts.items()
        ]
        declared = [name for source in sources for name in source.declared_modules]
        # Constants would need the device code assembled again for each kernel, to keep its instructions.
        if declared not in ([call.name], ["TORCH_EXTENSION_NAME"]) or any(map(constant_bytes, sources)):
            return None
        files = tuple(examine(source, order, self.surveyor) for source in sources)
        if any(file.screening.apart or not file.slim for file in files):
            return None
        return Extension(kernel, artifact, call, files)

    def build(self, group: list[Extension]) -> SharedOutcome:
        with self.cache.scratch() as folder:
            outcome = run_prebuild(self._write(group, folder), self.cache, self.stopped)
            errors = [found.block for found in parse_messages(outcome.error) if found.severity == "error"]
            library = next(folder.glob("*/unit.so"), None)
            if not (library and (record := ExtensionRecord.read(library.parent))):
                return _without_those_named(group, errors)
            log = library.with_name("build.log").read_text()
            if symbols := missing_symbols(log):
                return _without_those_named(group, [" ".join(found) for found in symbols])
            try:
                return SharedOutcome([self._hand_out(extension, library, log, record) for extension in group])
            except OSError:  # the file system has no hard links, or the cache was deleted
                return SharedOutcome(retries=[[extension] for extension in group])

    def _write(self, group: list[Extension], folder: Path) -> Path:
        """Write the unit's files, and a program that has torch build them."""
        by_language = zip(*(extension.files for extension in group), strict=True)
        sources = [write_sources(Unit(files, slim=True), folder) for files in by_language]
        call, driver = group[0].call, folder / "driver.py"
        flags = call.flags | {"extra_ldflags": [*call.flags["extra_ldflags"], LIST_UNDEFINED]}
        driver.write_text(_DRIVER.format(sources=sources, flags=flags))
        write_toolchain(self.toolchain, folder)
        return driver

    def _hand_out(self, extension: Extension, library: Path, log: str, record: ExtensionRecord) -> Build:
        """Put the library where the kernel's own call looks for it."""
        (own := library.with_name(extension.module)).mkdir()
        (own / f"{extension.module}.so").hardlink_to(library)
        entries = re.split(r"(?=^.*Compiling entry function)", log, flags=re.MULTILINE)[1:]
        own_entries = (entry for entry in entries if extension.module in entry.partition("\n")[0])
        (own / "build.log").write_text("".join(own_entries))
        if cuda := next((text for suffix, text in extension.call.files if suffix == ".cu"), ""):
            (own / "cuda.cu").write_text(cuda, encoding="utf-8")  # for profiles
        record.write(own)
        replace_extension(Path(extension.artifact.path).with_name(extension.call.key), own)
        return with_report(extension.kernel, extension.artifact, self.toolchain)


def _without_those_named(group: list[Extension], problems: list[str]) -> SharedOutcome:
    """Try again without the kernels at fault. If none is named, any may be."""
    named = {found[0] for found in map(MODULE_NAME.search, problems) if found}  # later names are suggestions
    suspects = [extension for extension in group if extension.module in named] or group
    rest = [extension for extension in group if extension not in suspects]
    return SharedOutcome(retries=[*([rest] if rest else []), *([suspect] for suspect in suspects)])

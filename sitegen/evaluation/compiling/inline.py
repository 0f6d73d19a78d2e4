"""Stand in for torch's `load_inline` and `load`, caching by content where torch caches by name."""

import contextlib
import inspect
import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.utils import cpp_extension

from sitegen.evaluation.compiling.blame import (
    cause_of,
    is_foreign,
    lies_in_headers,
    machine_fault,
    missing_library,
)
from sitegen.evaluation.compiling.cache import CACHE_LOST, content_key
from sitegen.evaluation.compiling.control import explain, known_good_source
from sitegen.evaluation.compiling.declarations import blank_comments_and_literals
from sitegen.evaluation.compiling.extension_call import ExtensionCall, ExtensionRecord, replace_extension
from sitegen.evaluation.compiling.flags import for_this_machine, without_cuda_libraries, words
from sitegen.evaluation.compiling.headers import fits_slim_header, supply_headers
from sitegen.evaluation.compiling.importing import import_file, open_library
from sitegen.evaluation.compiling.lean import has_lean_headers, supply_lean_headers
from sitegen.evaluation.compiling.outcome import MachineError
from sitegen.evaluation.compiling.outside import is_current, provenance_of
from sitegen.evaluation.compiling.phases import in_phase
from sitegen.evaluation.compiling.source import SUFFIXES
from sitegen.evaluation.compiling.toolchain import LIST_UNDEFINED, Toolchain
from sitegen.evaluation.machine.lock import Phase
from sitegen.evaluation.machine.processes import run_tool
from sitegen.model import Cause, Language
from sitegen.model.plain import from_plain
from sitegen.parsers.compiler import Message, missing_symbols, parse_messages, parse_undefined_symbols
from sitegen.parsers.includes import quoted_includes
from sitegen.temporary import temporary_folder

_ORIGINALS: dict[str, Callable[..., Any]] = {
    "load_inline": cpp_extension.load_inline,
    "load": cpp_extension.load,
}
_SYCL = ("extra_sycl_cflags", "with_sycl")
_ADDED_BY_LATER_TORCH = {"load_inline": ("no_implicit_headers", "sycl_sources", *_SYCL), "load": _SYCL}
_NO_EFFECT_ON_THE_LIBRARY = ("verbose", "build_directory", "keep_intermediates", "use_pch")
_FLAGS = ("extra_cflags", "extra_cuda_cflags", "extra_ldflags")
_MAKE_THE_FILES = (
    "name", "sources", "cpp_sources", "cuda_sources", "functions", "with_pytorch_error_handling",
    "no_implicit_headers",
)  # fmt: skip
_CODE = (".cu", ".cuh", ".cpp", ".h", ".hpp")
_COMPILER_VARIABLE = re.compile(r"CC|CXX|CPATH|LIBRARY_PATH|\w*NVCC\w*|\w+_INCLUDE_PATH")
_MAY_BE_FROM_SLIMMING = ("namespace", "not a member", "incomplete", "declared", "undefined", "not name", "::")
_Supply = Callable[[Path], list[str]]  # writes headers below a folder, and returns their flags


class ExtensionError(RuntimeError):
    """The kernel's fault. A RuntimeError, as torch's is, since kernels catch that to fall back."""


def redirect_extensions(toolchain_file: Path, noted: list[ExtensionCall] | None = None) -> None:
    """From now on, extensions are built in, and loaded from, the folder of this file.

    With `noted`, a call that would have to build is added to it instead, and returns a stand-in.
    """
    toolchain = from_plain(Toolchain, json.loads(toolchain_file.read_bytes()))
    for name, original in _ORIGINALS.items():
        setattr(cpp_extension, name, _Redirected(original, toolchain, toolchain_file.parent, noted))


class _Redirected:
    def __init__(
        self,
        original: Callable[..., Any],
        toolchain: Toolchain,
        folder: Path,
        noted: list[ExtensionCall] | None,
    ) -> None:
        self.original, self.toolchain, self.folder, self.noted = original, toolchain, folder, noted
        self.compiler_variables = _compiler_variables()
        self.loaded: dict[Path, Any] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        signature = inspect.signature(self.original)
        for name in _ADDED_BY_LATER_TORCH.get(self.original.__name__, ()):
            if name in kwargs and name not in signature.parameters:
                raise MachineError(
                    f"It passes `{name}`, which torch {torch.__version__} lacks; upgrade torch."
                )
        options = signature.bind(*args, **kwargs).arguments
        options = {key: value for key, value in options.items() if key not in _NO_EFFECT_ON_THE_LIBRARY}
        if "sources" in options:
            options["sources"] = [self._locate(path) for path in _listed(options["sources"])]
        files = [Path(path) for path in options.get("sources", ())]
        contents = [
            (file.name, file.read_text("utf-8", "replace"))
            for file in dict.fromkeys([*files, *self._written(options)])
        ]
        built = self.folder / content_key(sorted((options | {"sources": contents}).items()))
        if built in self.loaded:
            return self.loaded[built]
        cuda = bool(options.get("cuda_sources")) or any(file.suffix == ".cu" for file in files)
        language = Language.CUDA if cuda else Language.CPP
        record = ExtensionRecord.read(built)
        if not (record and record.lasting and is_current(record.provenance, self.toolchain.options)):
            if self.noted is not None:
                self.noted.append(self._note(built.name, options, files))
                return mock.MagicMock()
            with in_phase(Phase.COMPILING):
                record = self._build(options, built, language, self._code(options, contents))
        if record.error:
            raise ExtensionError(record.error)
        try:
            self.loaded[built] = _load(next(built.glob("*.so")), options)
        except ExtensionError as error:
            for symbol, _ in parse_undefined_symbols(str(error)):
                if lack := missing_library(symbol):
                    raise MachineError(lack) from None
                if is_foreign(symbol):
                    with in_phase(Phase.COMPILING):
                        self._build_known_good(language, with_torch=True)
            raise
        return self.loaded[built]

    def _code(self, options: dict[str, Any], contents: list[tuple[str, str]]) -> str:
        """All the C++ that the call may compile."""
        texts = [text for name in ("cpp_sources", "cuda_sources") for text in _listed(options.get(name))]
        texts += [text for _, text in contents]
        if "cpp_sources" in options and not options.get("no_implicit_headers"):
            texts.append("#include <torch/extension.h>")
        texts += [
            each.read_text("utf-8", "replace") for each in self.folder.iterdir() if each.suffix in _CODE
        ]
        return "\n".join(blank_comments_and_literals(str(text)) for text in texts)

    def _written(self, options: dict[str, Any]) -> list[Path]:
        """The call's sources in this process's scratch folder, and the files there that they include.

        The kernel writes these anew in each process, so they count by their content and not by their path.
        """
        scratch = Path(tempfile.gettempdir()).resolve()

        def in_scratch(files: Iterable[Path]) -> list[Path]:
            found = [file for file in files if file.is_relative_to(scratch) and file.is_file()]
            return [file for file in found if not file.is_relative_to(self.folder)]

        sources = in_scratch(map(Path, options.get("sources", ())))
        return sources + in_scratch(
            (file.parent / name).resolve()
            for file in sources
            for name in quoted_includes(file.read_text("utf-8-sig", "replace"))
        )

    def _locate(self, path: str) -> str:
        beside = self.folder / path
        return str(beside if beside.exists() else Path(path).resolve())

    def _note(self, key: str, options: dict[str, Any], files: list[Path]) -> ExtensionCall:
        with (
            temporary_folder("inline", self.folder) as name,
            mock.patch.object(cpp_extension, "_jit_compile"),
        ):
            self.original(**options, build_directory=name)  # `load_inline` writes its files, and no more
            texts = [
                [file.suffix, file.read_text("utf-8", "replace")] for file in files or Path(name).iterdir()
            ]
        flags = {name: [flag for flag in _listed(options.get(name)) if flag] for name in _FLAGS}
        defaults = inspect.signature(self.original).parameters
        unusual = [
            name
            for name, value in options.items()
            if name not in (*_FLAGS, *_MAKE_THE_FILES) and (value or None) != (defaults[name].default or None)
        ]
        if options.get("with_cuda") == any(suffix == ".cu" for suffix, _ in texts):
            unusual = [name for name in unusual if name != "with_cuda"]
        ordinary = (
            not unusual and not _undeclared(options) and _compiler_variables() == self.compiler_variables
        )
        return ExtensionCall(key, options["name"], sorted(texts), flags, ordinary)

    def _build(self, options: dict[str, Any], built: Path, language: Language, code: str) -> ExtensionRecord:
        """Put the call's library, or its error, in its folder."""
        if missing := self.toolchain.missing(language):
            raise MachineError(missing)
        if language is Language.CUDA and not self.toolchain.torch_has_cuda:
            raise MachineError("It compiles CUDA, and this torch was built without CUDA.")
        if not shutil.which("ninja"):
            raise MachineError("ninja was not found; run `pip install ninja`.")
        try:
            for supply, could_cause in _header_choices(self.toolchain, code):
                with temporary_folder("inline", self.folder) as name:
                    record = self._compile(self.original, options, Path(name), supply)
                    first = "".join(error.text for error in _errors(record.error)[:1])
                    misnamed = any(f"'{function}'" in first for function in _undeclared(options))
                    if not record.error or misnamed or not could_cause(first):
                        if record.error:
                            self._rule_out_the_machine(record.error, language)
                        _keep(Path(name), record, built)
                        break
        except FileNotFoundError:
            raise MachineError(CACHE_LOST) from None
        except OSError as error:
            raise MachineError(f"Building failed on this machine: {error.strerror or error}.") from None
        return record

    def _compile(
        self, build: Callable[..., Any], options: dict[str, Any], scratch: Path, supply: _Supply
    ) -> ExtensionRecord:
        """Have torch build in a fresh folder, so that its lock file is never left for the next command."""
        started, error = time.time(), ""
        (witness := scratch / ".in-use").touch()
        flags = _flags(self.toolchain, options, [*supply(scratch), f"-I{self.folder}"])
        for library in map(Path, self.toolchain.libraries):
            if library.name.startswith("libcudart."):  # torch asks for it by a name that pip's doesn't have
                (scratch / "include/libcudart.so").symlink_to(library)
        try:
            with _as_toolchain(self.toolchain, options):
                build(**options | flags, build_directory=str(scratch), verbose=False)
        except ExtensionError as failure:
            error = str(failure)
        witness.stat()
        provenance = provenance_of(
            self.toolchain, scratch, error, started, self.folder, *self._written(options)
        )
        if error:
            return ExtensionRecord(provenance, 0, error, cause_of(_errors(error)) is Cause.BUILD_ERROR)
        return ExtensionRecord(provenance, next(scratch.glob("*.so")).stat().st_size)

    def _rule_out_the_machine(self, output: str, language: Language) -> None:
        """Raise MachineError unless a good extension builds the same way. Kernels would catch any other."""
        first = _errors(output)[:1]
        if lack := next(filter(None, map(machine_fault, first)), None):
            raise MachineError(lack)
        if absent := re.search(r"^\S*ld: cannot find -l([\w.+-]+)", output, re.MULTILINE):
            raise MachineError(f"This machine lacks lib{absent[1]}; install it, or set LIBRARY_PATH.")
        self._build_known_good(language, with_torch=False)
        if any(lies_in_headers(error) and not error.file.startswith(str(self.folder)) for error in first):
            self._build_known_good(language, with_torch=True)

    def _build_known_good(self, language: Language, *, with_torch: bool) -> None:
        with temporary_folder("inline", self.folder) as name:
            (file := Path(name, f"good{SUFFIXES[language]}")).write_text(
                known_good_source(with_torch=with_torch)
            )
            good = {"name": "good", "sources": [str(file)], "extra_ldflags": [LIST_UNDEFINED]}
            error = self._compile(
                _ORIGINALS["load"], good, Path(name), partial(supply_headers, slim=True)
            ).error
            output = error or Path(name, "build.log").read_text()
        if error or missing_symbols(output):
            raise MachineError(explain(output, self.toolchain))


def _flags(toolchain: Toolchain, options: dict[str, Any], headers: list[str]) -> dict[str, list[str]]:
    """The site's flags, the call's own and ours, by torch's name for each list, quoted for a shell."""
    cxx, cuda, linker = (" ".join(map(str, _listed(options.get(name)))) for name in _FLAGS)
    folders = [f"-I{folder}" for folder in toolchain.options.include_dirs]
    folders += [part for path in toolchain.library_includes for part in ("-isystem", path)]

    def fitted(language: Language, own: str) -> list[str]:
        chosen = for_this_machine(words(shlex.split(own)), toolchain.standard)
        return [*toolchain.chosen_flags(language), *chosen, *headers, *folders]

    lists = (
        fitted(Language.CPP, cxx),
        [*fitted(Language.CUDA, cuda), toolchain.target_flag, "-lineinfo", "-Xptxas", "-v"],
        [*without_cuda_libraries(shlex.split(linker)), "-Linclude", *toolchain.library_flags],
    )
    return {name: [*map(shlex.quote, flags)] for name, flags in zip(_FLAGS, lists, strict=True)}


def _keep(scratch: Path, record: ExtensionRecord, built: Path) -> None:
    (kept := scratch / "kept").mkdir()
    library = [] if record.error else [*scratch.glob("*.so")]
    # Profiles find the lines of cuda.cu in the kernel's own file.
    for product in [*library, *scratch.glob("build.log"), *scratch.glob("cuda.cu")]:
        product.rename(kept / product.name)
    record.write(kept)
    replace_extension(built, kept)


def _errors(output: str) -> list[Message]:
    return [message for message in parse_messages(output) if message.severity == "error"]


def _header_choices(toolchain: Toolchain, code: str) -> Iterator[tuple[_Supply, Callable[[str], bool]]]:
    """The sets of torch's headers to try, cheapest first, each with whether it could cause a given error."""
    if fits_slim_header(code):
        if has_lean_headers(toolchain) and re.search(r"\b(?:torch|at)\b", code):
            yield (
                partial(supply_lean_headers, toolchain=toolchain, code=code, with_pybind=True),
                lambda _: True,
            )
        yield (
            partial(supply_headers, slim=True),
            lambda error: any(hint in error for hint in _MAY_BE_FROM_SLIMMING),
        )
    yield partial(supply_headers, slim=False), lambda _: False


def _undeclared(options: dict[str, Any]) -> list[str]:
    """The functions to export that the C++ text never mentions: a common mistake, and quick to show."""
    words = set(re.findall(r"\w+", " ".join(_listed(options.get("cpp_sources")))))
    return [name for name in _listed(options.get("functions")) if name not in words]


def _compiler_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _COMPILER_VARIABLE.fullmatch(name)}


@contextlib.contextmanager
def _as_toolchain(toolchain: Toolchain, options: dict[str, Any]) -> Iterator[None]:
    """Have torch build for our card without seeing it, under the name asked for, and load nothing."""
    # torch would take nvcc from the toolkit's folder, where conda's is a link through which it can't work.
    compilers = {"PYTORCH_NVCC": shlex.quote(toolchain.nvcc), "CXX": toolchain.cxx, "CC": toolchain.cxx}
    with (
        mock.patch.dict(os.environ, {name: os.environ.get(name, ours) for name, ours in compilers.items()}),
        mock.patch.multiple(
            cpp_extension,
            CUDA_HOME=toolchain.cuda_home or None,
            JIT_EXTENSION_VERSIONER=type(cpp_extension.JIT_EXTENSION_VERSIONER)(),
            _import_module_from_library=lambda *args, **kwargs: None,
            _run_ninja_build=partial(_run_ninja, bindings_first=bool(_undeclared(options))),
        ),
    ):
        yield


def _run_ninja(build_directory: str, *args: Any, bindings_first: bool, **kwargs: Any) -> None:
    """As torch does it, but keeping the output of a build that succeeds."""
    log, rules = "", Path(build_directory, "build.ninja")
    rules.write_bytes(rules.read_bytes().replace(b" -MMD ", b" -MD "))  # list system headers too
    for targets in (["main.o"], []) if bindings_first else ([],):
        # Giving way is the caller's business: this may be the very call that is being timed.
        finished = run_tool(
            ["ninja", "-j", "2", "-d", "keepdepfile", *targets],
            Path(build_directory),
            lambda: False,
            gives_way=False,
        )
        if finished.killed or finished.timed_out:
            raise MachineError("The compiler was killed or ran out of memory; try a lower --jobs.")
        if finished.code != 0:
            raise ExtensionError(finished.output.replace(f"{build_directory}/", ""))
        log += finished.output
    Path(build_directory, "build.log").write_text(log)


def _load(library: Path, options: dict[str, Any]) -> Any:
    try:
        open_library(library)
        if options.get("is_python_module", True):
            # pybind11 remembers modules by their full name, and Python needs only the last part to match.
            return import_file(f"sitegen_{library.parent.name}.{library.stem}", library)
        torch.ops.load_library(str(library))
    except ImportError as error:
        if "undefined symbol" in str(error) or "export function" in str(error):
            raise ExtensionError(str(error).replace(f"{library}: ", "")) from None
        raise
    return str(library)


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Path) else list(value or ())

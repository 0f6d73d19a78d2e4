"""Make a kernel of a solution, or of a plain file that exports `run`."""

import ast
import os
import posixpath
import re
import shlex
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sitegen.model import BuildOptions, Language
from sitegen.parsers.includes import quoted_includes
from sitegen.parsers.literal import MAX_CHARACTERS
from sitegen.sources.drafts import KernelDraft, TaskDraft
from sitegen.sources.files import read_text
from sitegen.sources.kernel_files import LANGUAGES, read_kernel
from sitegen.sources.shapes import statements_of
from sitegen.sources.trace_set.entries import JsonObject

EXPORTS_RUN = re.compile(r"""^(?:def run\b|run *=)|\.def\(\s*"run\"""", re.MULTILINE)
_COMPILED = {".cu": Language.CUDA, **dict.fromkeys((".cpp", ".cc", ".cxx", ".c"), Language.CPP)}
_SOURCE_SUFFIXES = {*LANGUAGES, *_COMPILED, ".h", ".hpp", ".cuh"}
_ROOT_ENTRY = "_entry_point.py"
_LONGEST_NAME = 255
_FAST_MATH = ("--use_fast_math", "-use_fast_math")


def read_solution(
    solution: JsonObject, task: TaskDraft, definition: JsonObject, edited: Path | None = None
) -> KernelDraft:
    """Raises FieldError. The text of the file `edited` replaces the solution's own copy of it."""
    spec, files = solution.child("spec"), _files(solution, edited)
    main, function = _entry_point(spec, files)
    if main.endswith(".py") and "/" in main and _imports_from_root(files):
        # Only a kernel's own folder is searched for modules, so one at the root stands for it.
        line = f"from {main.removesuffix('.py').replace('/', '.')} import {function}\n"
        main, files = _ROOT_ENTRY, {_ROOT_ENTRY: line, **files}
    folder = posixpath.dirname(main) or "."
    others = {posixpath.relpath(f"/{name}", f"/{folder}"): files[name] for name in files if name != main}
    language = _COMPILED.get(PurePosixPath(main).suffix, Language.PYTHON)
    needs = [*spec.texts("languages"), *spec.texts("language"), *spec.texts("dependencies")]
    build = BuildOptions()
    if language is not Language.PYTHON:
        # FlashInfer-Bench's default is tvm-ffi, but its older solutions name none and are torch's.
        pybind = spec.has("languages") or any("PYBIND11_MODULE" in text for text in files.values())
        needs.append(spec.get("binding", str, "torch" if pybind else "tvm-ffi"))
        root = () if folder == "." else (posixpath.relpath("/", f"/{folder}"),)
        build = replace(_build_options(spec), include_dirs=root, units=_units(others, files))
    implied = _takes_destination([files[main], *others.values()], function, language, definition)
    name = solution.get("name", str)
    return KernelDraft(
        task,
        name,
        language,
        files[main],
        filename=name + PurePosixPath(main).suffix,
        headers=tuple(sorted(others.items())),
        entrant=solution.get("author", str, "").strip(),
        build=build,
        entry=function,
        passes_destination=spec.get("destination_passing_style", bool, implied),
        needs=tuple(dict.fromkeys(filter(None, map(_requirement, needs)))),
    )


def read_plain_file(
    file: Path, name: str, task: TaskDraft, definition: JsonObject, root: Path, warnings: list[str]
) -> KernelDraft:
    kernel = read_kernel(file, task, name, root, warnings)
    kernel.entry, texts = "run", [kernel.source or "", *dict(kernel.headers).values()]
    kernel.passes_destination = _takes_destination(texts, "run", kernel.language, definition)
    return kernel


def listed_files(solution: JsonObject) -> list[Path]:
    """Where its sources would lie beside it. A damaged list names none."""
    sources = solution.fields.get("sources")
    names = (
        [each.get("path") for each in sources if isinstance(each, dict)] if isinstance(sources, list) else []
    )
    return [solution.path.parent / name for name in names if isinstance(name, str)]


def edited_copies(solution: JsonObject) -> list[Path]:
    """The files beside a sound solution that differ from the text that it holds for them."""
    texts = [source.get("content") for source in solution.fields["sources"]]
    return [
        file
        for file, text in zip(listed_files(solution), texts, strict=True)
        if text and os.path.isfile(file) and read_text(file).split() != text.split()  # noqa: PTH113
    ]


def _files(solution: JsonObject, edited: Path | None) -> dict[str, str]:
    files: dict[str, str] = {}
    listed = replace(
        solution, fields={f"sources[{n}]": s for n, s in enumerate(solution.get("sources", list))}
    )
    for source in map(listed.child, listed.fields):
        path = PurePosixPath(source.get("path", str).replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not path.name or "\0" in str(path):
            raise source.refusal("path", f"must name a file within the solution, not {str(path)!r}")
        if any(len(part.encode()) > _LONGEST_NAME for part in path.parts):
            raise source.refusal("path", f"has a name of over {_LONGEST_NAME} bytes, which no file can have")
        if str(path) in files:
            raise source.refusal("path", f"repeats {path}")
        text, beside = source.get("content", str, ""), solution.path.parent / path
        if beside == edited or (not text and _is_source_in(solution.path.parent, beside)):
            text = read_text(beside)
        elif not source.has("content"):
            raise source.refusal("content", f"is missing, and no source file {path} lies beside it")
        if len(text) > MAX_CHARACTERS:
            raise source.refusal("content", f"is over the limit of {MAX_CHARACTERS:,} characters")
        files[str(path)] = text
    if both := files.keys() & {str(folder) for name in files for folder in PurePosixPath(name).parents}:
        raise solution.refusal("sources", f"has {min(both)} both as a file and as a folder")
    return files


def _is_source_in(folder: Path, file: Path) -> bool:
    """A solution could otherwise publish any file of the machine."""
    target = file.resolve()
    return target.suffix in _SOURCE_SUFFIXES and target.is_relative_to(folder.resolve()) and target.is_file()


def _entry_point(spec: JsonObject, files: dict[str, str]) -> tuple[str, str]:
    """The file to build, and the function. Early solutions name the function alone."""
    named, _, function = spec.get("entry_point", str).strip().rpartition("::")
    main = posixpath.normpath(named.replace("\\", "/")) if named else next(iter(files), "")
    if main not in files:
        raise spec.refusal("entry_point", f"names {main!r}, which is not among its sources")
    if not function.isidentifier():
        raise spec.refusal("entry_point", "must be FILE::FUNCTION")
    if main.endswith(".py"):
        return main, function
    # It may name a header, which is built as part of some other file.
    built = [name for name in (main, *files) if PurePosixPath(name).suffix in _COMPILED]
    if not built:
        raise spec.refusal("entry_point", "must name a Python, C++ or CUDA file")
    return built[0], function


def _imports_from_root(files: dict[str, str]) -> bool:
    imported = re.findall(r"^[ \t]*(?:from|import) +(\w+)", "\n".join(files.values()), re.MULTILINE)
    return any(re.split(r"[/.]", name)[0] in imported for name in files)


def _units(others: dict[str, str], files: dict[str, str]) -> tuple[str, ...]:
    """The files that are compiled by themselves. One that another includes would be defined twice."""
    included = {posixpath.basename(name) for text in files.values() for name in quoted_includes(text)}
    paths = map(PurePosixPath, sorted(others))
    return tuple(str(path) for path in paths if path.suffix in _COMPILED and path.name not in included)


def _build_options(spec: JsonObject) -> BuildOptions:
    options = spec.child("compile_options", optional=True)

    def flags(key: str) -> tuple[str, ...]:
        try:  # torch puts them on a shell's command line, so one text may hold several
            return tuple(word for text in options.texts(key) for word in shlex.split(text))
        except ValueError:
            raise options.refusal(key, "has a quotation mark that isn't closed") from None

    cuda = flags("cuda_cflags")
    by_default = spec.has("compile_options") and not options.has("cuda_cflags")
    return BuildOptions(
        cuda_flags=tuple(flag for flag in cuda if flag not in _FAST_MATH),
        cxx_flags=flags("cflags"),
        link_flags=flags("ld_flags"),
        fast_math=by_default or any(flag in _FAST_MATH for flag in cuda),
    )


def _requirement(text: str) -> str:
    """`triton >= 2.3` and `CUTLASS_3_7` without their versions."""
    return re.sub(r"(?:_\d+)+$", "", re.split(r"[\s<>=!~\[;@]", text.strip().lower())[0])


def _takes_destination(texts: list[str], function: str, language: Language, definition: JsonObject) -> bool:
    """For a solution that doesn't say. That means it does, unless it has no parameters beyond the inputs."""
    inputs = len(definition.child("inputs").fields)
    if language is Language.PYTHON:
        for node in (node for text in texts for node in reversed(statements_of(text))):
            if isinstance(node, ast.FunctionDef) and node.name == function:
                required = len(node.args.posonlyargs + node.args.args) - len(node.args.defaults)
                returns = any(isinstance(line, ast.Return) and line.value for line in node.body)
                return not returns if node.args.vararg else required > inputs
        return True
    source = "\n".join(texts)
    bound = re.search(rf'\.def\(\s*"{function}"\s*,\s*&?\s*([\w:]+)', source)
    name = bound[1].rpartition(":")[2] if bound else function
    found = re.search(rf"\b{name}\s*\(([^(){{}};]*)\)\s*\{{", re.sub(r"//[^\n]*", "", source))
    return not found or re.sub(r"<[^<>]*>", "", found[1]).count(",") + 1 > inputs

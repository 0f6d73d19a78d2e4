"""Give a Python kernel a real file, and compile its inline extensions before it gets the GPU."""

import dataclasses
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from sitegen.evaluation.compiling.blame import cause_of
from sitegen.evaluation.compiling.cache import BuildCache, write_atomically
from sitegen.evaluation.compiling.extension_call import ExtensionCall, ExtensionRecord
from sitegen.evaluation.compiling.extensions import demangled
from sitegen.evaluation.compiling.headers import older_torch_evidence
from sitegen.evaluation.compiling.outcome import (
    Artifact,
    Build,
    as_clause,
    failed,
    interrupted,
    module_name,
)
from sitegen.evaluation.compiling.outside import digest_of
from sitegen.evaluation.compiling.python_source import (
    UNPARSABLE,
    as_utf8_source,
    borrowed_task,
    compiled_as,
    parse_python,
)
from sitegen.evaluation.compiling.toolchain import Toolchain
from sitegen.evaluation.machine.isolation import scrub_log
from sitegen.evaluation.machine.processes import ToolRun, run_tool
from sitegen.model import Cause, CompilerReport, Flag, Kernel, Language
from sitegen.model.build_options import Provenance
from sitegen.model.compiled import compiled_languages
from sitegen.model.plain import to_plain
from sitegen.parsers.compiler import MODULE_NAME, parse_messages, parse_resources

TOOLCHAIN_FILE = "toolchain.json"  # beside a kernel that builds extensions, and only there
TASK_FILE = "sitegen_task.py"  # beside one that uses its task's names
LIST_FILE, ANSWER_FILE = "files.json", "answer.json"  # what a child is to run, and how that went


def builds_extensions(kernel: Kernel) -> bool:
    return bool(compiled_languages(kernel))


def write_python(kernel: Kernel, toolchain: Toolchain, cache: BuildCache) -> Build:
    """Write it and its neighbours to a folder. Its extensions, if it has any, are still to be built."""
    try:
        parse_python(kernel.source or "")
    except SyntaxError as error:
        place = f" at line {error.lineno}" if error.lineno else ""
        return failed(
            kernel, Cause.BUILD_ERROR, f"Syntax error{place}: {error.msg}.", scrub_log(error.text or "")
        )
    except UNPARSABLE as error:
        return failed(
            kernel, Cause.BUILD_ERROR, f"Python can't parse it: {error or 'it is nested too deeply'}."
        )

    folder = cache.path("python", compiled_as(kernel))
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    file = folder / f"{module_name(kernel)}.py"
    task = [(TASK_FILE, source)] if (source := borrowed_task(kernel)) else []
    for name, text in [*kernel.headers, *task, (file.name, kernel.source or "")]:
        if (beside := (folder / name).resolve()).is_relative_to(folder):
            beside.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(beside, as_utf8_source(text) if beside.suffix == ".py" else text)
    if builds_extensions(kernel):
        write_toolchain(toolchain, folder)
    return Build(kernel, Artifact("python", str(file), module_name(kernel)))


def write_toolchain(toolchain: Toolchain, folder: Path) -> None:
    write_atomically(folder / TOOLCHAIN_FILE, json.dumps(to_plain(toolchain)))


@dataclasses.dataclass(frozen=True)
class Prebuilt:
    """How running a file for its extensions went."""

    finished: ToolRun
    error: str = ""  # the compiler's output
    missing: str = ""  # what the machine lacks


def run_prebuild(file: Path, cache: BuildCache, stopped: Callable[[], bool]) -> Prebuilt:
    with cache.scratch() as scratch:
        answer = scratch / ANSWER_FILE
        finished = _run_without_gpu("prebuild", [file, answer], scratch, stopped)
        file.stat()  # raises if the cache was deleted meanwhile
        if not answer.exists():
            return Prebuilt(finished)  # it hung or ended the process, and the judge will see it do so again
        outcome = json.loads(answer.read_text())
    return Prebuilt(finished, outcome["error"], outcome["missing"])


def note_calls(
    files: Sequence[Path], jobs: int, cache: BuildCache, stopped: Callable[[], bool]
) -> list[list[ExtensionCall]]:
    """What each file would compile. That is nothing for one that hangs or ends its process."""
    found: list[list[ExtensionCall]] = [[] for _ in files]
    with cache.scratch() as scratch:
        (scratch / LIST_FILE).write_text(json.dumps([*map(str, files)]))
        _run_without_gpu("noting", [jobs, scratch], scratch, stopped)
        for number, calls in enumerate(found):
            with suppress(FileNotFoundError, ValueError):  # it was killed before or while it answered
                answer = json.loads((scratch / str(number) / ANSWER_FILE).read_bytes())
                calls += (ExtensionCall(**call) for call in answer["calls"])
    return found


def _run_without_gpu(
    module: str, arguments: list[object], folder: Path, stopped: Callable[[], bool]
) -> ToolRun:
    command = [sys.executable, "-m", f"{__package__}.{module}", *map(str, arguments)]
    return run_tool(command, folder, stopped, {"CUDA_VISIBLE_DEVICES": "", "LC_ALL": "C.UTF-8"})


def build_python(
    kernel: Kernel, toolchain: Toolchain, cache: BuildCache, stopped: Callable[[], bool]
) -> Build:
    build = write_python(kernel, toolchain, cache)
    if build.artifact is None or not builds_extensions(kernel):
        return build
    outcome = run_prebuild(Path(build.artifact.path), cache, stopped)
    if outcome.finished.timed_out or outcome.finished.killed:
        return interrupted(kernel, outcome.finished)
    if outcome.missing:
        return failed(kernel, Cause.NOT_INSTALLED, outcome.missing)
    if outcome.error:
        provenance = _provenance(Path(build.artifact.path).parent, toolchain)
        return dataclasses.replace(_failure(kernel, outcome.error), provenance=provenance)
    return with_report(kernel, build.artifact, toolchain)


def with_report(kernel: Kernel, artifact: Artifact, toolchain: Toolchain) -> Build:
    """The build of a kernel whose extensions lie beside it."""
    log = "".join(log.read_text() for log in sorted(Path(artifact.path).parent.glob("*/build.log")))
    functions = [
        dataclasses.replace(function, name=re.sub(f"{MODULE_NAME.pattern}::", "", function.name))
        for function in demangled(parse_resources(log))
    ]
    ordered = tuple(sorted(functions, key=lambda function: function.name))
    report = CompilerReport(toolchain.compiler(Language.CUDA), functions=ordered) if ordered else None
    evidence = older_torch_evidence(kernel.source or "")
    flags = {Flag.NEEDS_OLDER_TORCH: evidence} if evidence else {}
    provenance = _provenance(Path(artifact.path).parent, toolchain)
    return Build(kernel, artifact, flags=flags, report=report, provenance=provenance)


def why_an_extension_failed(build: Build) -> str:
    """The first error of an extension that a loaded kernel went on without, as a sentence, or nothing."""
    if build.artifact is None or build.artifact.kind != "python":
        return ""
    errors = [record.error for record in _records(Path(build.artifact.path).parent) if record.error]
    return _failure(build.kernel, errors[0]).reason if errors else ""


def _records(folder: Path) -> list[ExtensionRecord]:
    return [*filter(None, map(ExtensionRecord.read, sorted(folder.glob("*"))))]


def _provenance(folder: Path, toolchain: Toolchain) -> Provenance:
    """Of all the extensions in a kernel's folder. Loading builds again any whose files have changed since."""
    files = tuple(sorted({name for record in _records(folder) for name in record.provenance.files}))
    return Provenance(files=files, digest=digest_of(files, toolchain.options))


def _failure(kernel: Kernel, output: str) -> Build:
    errors = [message for message in parse_messages(output) if message.severity == "error"]
    if not errors:
        last = as_clause(output.strip().splitlines()[-1])
        return failed(kernel, Cause.BUILD_ERROR, f"Its extension doesn't build: {last}.", scrub_log(output))
    first, log = errors[0], scrub_log("\n\n".join(error.block for error in errors))
    place = f" at line {first.line} of {Path(first.file).name}" if first.line else ""
    return failed(kernel, cause_of(errors), f"Compile error{place}: {as_clause(first.text)}.", log)

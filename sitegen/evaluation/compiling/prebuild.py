"""Run just enough of a Python kernel, with no GPU in sight, to compile its extensions.

python -m sitegen.evaluation.compiling.prebuild KERNEL ANSWER
"""

import ast
import json
import os
import signal
import sys
import traceback
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from sitegen.evaluation.compiling import inline
from sitegen.evaluation.compiling.extension_call import ExtensionCall
from sitegen.evaluation.compiling.inline import ExtensionError
from sitegen.evaluation.compiling.loader import prepare_python
from sitegen.evaluation.compiling.outcome import MachineError
from sitegen.evaluation.compiling.python_kernels import TOOLCHAIN_FILE
from sitegen.evaluation.machine.isolation import adopt_orphans, kill_descendants

_PATIENCE = 120  # seconds for one statement, compiling aside


def prebuild(file: Path, noted: list[ExtensionCall] | None) -> None:
    signal.setitimer(signal.ITIMER_REAL, _PATIENCE, _PATIENCE)
    module = prepare_python(file.stem, file, noted)
    tree = ast.parse(file.read_bytes())
    _run_each(tree.body, file, vars(module))
    # Some kernels compile on first use, in a constructor or a helper.
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef) and _builds(function):
            _run_each(_steps_to_builds(function), file, dict(vars(module)), certain=False)


def _builds(node: ast.AST) -> list[ast.Call]:
    calls = [call for call in ast.walk(node) if isinstance(call, ast.Call)]
    names = ("load_inline", "cpp_extension.load")
    return [call for call in calls if (name := ast.unparse(call.func)) == "load" or name.endswith(names)]


def _steps_to_builds(function: ast.FunctionDef) -> list[ast.stmt]:
    builds = _builds(function)
    steps: list[ast.stmt] = [ast.copy_location(ast.Expr(call), call) for call in builds]
    for node in ast.walk(function):
        simple = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Import | ast.ImportFrom)
        if simple and isinstance(node, ast.stmt) and node.lineno < builds[-1].lineno and not _builds(node):
            steps.append(node)
    return sorted(steps, key=lambda step: step.lineno)


def _run_each(steps: Iterable[ast.stmt], file: Path, names: dict[str, Any], *, certain: bool = True) -> None:
    """A statement that needs the GPU fails here and not in the worker, so only build errors count."""
    for step in steps:
        signal.setitimer(signal.ITIMER_REAL, _PATIENCE, _PATIENCE)
        try:
            exec(compile(ast.Module([step], []), file, "exec"), names)
        except ExtensionError:
            if certain:  # a function may never be called, or its caller may have a fallback
                raise
        except (Exception, SystemExit):
            continue


def _give_up_unless_compiling(_signal: int, frame: types.FrameType | None) -> None:
    """A kernel that hangs on import is the judge's to time out, and sooner than a compiler would be."""
    if not any(caller.f_code.co_filename == inline.__file__ for caller, _ in traceback.walk_stack(frame)):
        _end()


def _end() -> None:
    """End this process, with whatever threads and processes the kernel started."""
    kill_descendants()
    os._exit(0)


def answer_and_end(file: Path, answer: Path, noted: list[ExtensionCall] | None = None) -> None:
    """Build the file's extensions, or only add them to `noted`, and write how that went."""
    adopt_orphans()
    signal.signal(signal.SIGALRM, _give_up_unless_compiling)
    outcome: dict[str, Any] = {"error": "", "missing": ""}
    capability = json.loads(file.with_name(TOOLCHAIN_FILE).read_text())["capability"]
    try:
        if capability:  # kernels ask before they compile, and must get the answers they will get later
            pair = tuple(map(int, capability.split(".")))
            mock.patch.object(torch.cuda, "is_available", lambda: True).start()
            mock.patch.object(torch.cuda, "get_device_capability", lambda device=None: pair).start()
        prebuild(file, noted)
    except ExtensionError as error:
        outcome["error"] = str(error)
    except MachineError as error:
        outcome["missing"] = str(error)
    outcome["calls"] = [vars(call) for call in {call.key: call for call in noted or ()}.values()]
    answer.write_text(json.dumps(outcome))
    _end()


if __name__ == "__main__":
    answer_and_end(Path(sys.argv[1]), Path(sys.argv[2]))

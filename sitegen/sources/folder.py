"""A folder of tasks with kernel files beside them, or of kernels whose tasks --tasks names."""

import re
from collections import defaultdict
from pathlib import Path

from sitegen.errors import UserError
from sitegen.sources.drafts import KernelDraft, Reading, TaskDraft
from sitegen.sources.files import read_text
from sitegen.sources.kernel_files import is_kernel_file, read_kernel
from sitegen.sources.problems import Problems
from sitegen.sources.task_files import TASK_FILES, is_reference, read_task, task_file_in

_EXPORTS = re.compile(
    r"""["']forward["']|^(?:def |class |from .* import .*)?(?:forward|ModelNew)\b""", re.MULTILINE
)
_SUPPORT_FILE = re.compile(r"setup|conftest|test_.*|.*_test|utils?|helpers?|common|(?:func_)?backward")


def read_folder(root: Path, files: list[Path], problems: Problems | None, reading: Reading) -> None:
    task_folders = {file.parent for file in files if file.name in TASK_FILES}
    owned: dict[Path | None, list[Path]] = defaultdict(list)
    for file in files:
        if is_kernel_file(file) and file.name not in TASK_FILES and _is_readable_code(file, root, reading):
            owned[next((folder for folder in file.parents if folder in task_folders), None)].append(file)

    found: dict[Path, KernelDraft] = {}
    for folder in sorted(task_folders):
        task = read_task(task_file_in(folder) or folder / TASK_FILES[0], reading.warnings)
        reading.tasks.append(task)
        for file in owned[folder]:
            if _is_kernel(file, beside_task=file.parent == folder):
                name = file.relative_to(folder).with_suffix("").as_posix()
                found[file] = read_kernel(file, task, name, root, reading.warnings)
    for file in owned[None]:
        match = problems.for_file(file, root) if problems else None
        if not _is_kernel(file, beside_task=match is not None and "/" not in match[1]):
            continue
        if match:
            found[file] = read_kernel(file, *match, root, reading.warnings)
        else:
            reading.warnings.append(_no_task(file, problems))

    included = {
        (file.parent / name).resolve() for file, kernel in found.items() for name, _ in kernel.headers
    }
    kept = [
        file for file in found if file.resolve() not in included or _EXPORTS.search(found[file].source or "")
    ]
    for attempt, file in enumerate(sorted(kept, key=_natural_order)):
        found[file].attempt = attempt
        reading.kernels.append(found[file])


def read_single_kernel(file: Path, problems: Problems | None, reading: Reading) -> None:
    if file.name in TASK_FILES:
        raise UserError(f"{file} is a task; give its folder, {file.parent}, as the source.")
    task: TaskDraft
    if task_file := task_file_in(file.parent):
        task = read_task(task_file, reading.warnings)
    elif problems and (match := problems.for_file(file, file.parent)):
        task = match[0]
    else:
        raise UserError(_no_task(file, problems))
    reading.kernels.append(read_kernel(file, task, file.stem, file.parent, reading.warnings))


def _no_task(file: Path, problems: Problems | None) -> str:
    if problems:
        return f"{file} is left out: neither its name nor its folder's picks one task of {problems.where}."
    return f"{file} has no task: put a task.py beside it, or name its task with --tasks."


def _is_readable_code(file: Path, root: Path, reading: Reading) -> bool:
    if file.name.startswith("_") or "backward" in file.relative_to(root).parts[:-1]:
        return False
    # A link could otherwise publish any file of the machine.
    if not file.is_file() or not is_kernel_file(file.resolve()):
        reading.warnings.append(f"{file} is left out: it doesn't lead to a source file.")
        return False
    return True


def _is_kernel(file: Path, beside_task: bool) -> bool:
    """Beside its task even a file that exports nothing counts: a failed attempt is still an attempt."""
    source = read_text(file)
    if file.suffix == ".py" and is_reference(source):
        return False
    return bool(_EXPORTS.search(source)) or (beside_task and not _SUPPORT_FILE.fullmatch(file.stem))


def _natural_order(file: Path) -> list[str]:
    """So that `try_2` comes before `try_10`."""
    return [
        part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", file.as_posix().casefold())
    ]

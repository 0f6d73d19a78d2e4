"""Rows in the columns of Sakana AI's AI CUDA Engineer archive."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from sitegen.model import Credit, Language, Reported
from sitegen.sources.drafts import KernelDraft, Reading, TaskDraft
from sitegen.sources.hub import Snapshot
from sitegen.sources.naming import read_name
from sitegen.sources.problems import Problems
from sitegen.sources.tables import Kind, Schema, Table

REPOSITORY = "SakanaAI/AI-CUDA-Engineer-Archive"
DEVICE = "H100"
CREDIT = Credit(
    title="The AI CUDA Engineer Archive",
    authors="Sakana AI (Lange, Prasad, Sun, Faldor, Tang and Ha, 2025)",
    url=f"https://huggingface.co/datasets/{REPOSITORY}",
    licence="CC BY 4.0",
    licence_url="https://creativecommons.org/licenses/by/4.0/",
)
SCHEMA = Schema(
    {
        "Op_Name": Kind.NAME,
        "Level_ID": Kind.INTEGER,
        "Task_ID": Kind.INTEGER,
        "Kernel_Name": Kind.NAME,
        "CUDA_Runtime": Kind.NUMBER,
        "PyTorch_Native_Runtime": Kind.NUMBER,
        "PyTorch_Compile_Runtime": Kind.NUMBER,
        "CUDA_Speedup_Native": Kind.NUMBER,
        "CUDA_Speedup_Compile": Kind.NUMBER,
        "CUDA_Code": Kind.TEXT,
        "PyTorch_Code_Module": Kind.SHARED_TEXT,
        "PyTorch_Code_Functional": Kind.SHARED_TEXT,
        "Correct": Kind.BOOLEAN,
        "Max_Diff": Kind.NUMBER,
        "Error": Kind.TEXT,
        "NCU_Profile": Kind.TEXT,
        "Torch_Profile": Kind.TEXT,
        "Clang_Tidy": Kind.TEXT,
        "__index_level_0__": Kind.INTEGER,
    },
    required=("Op_Name", "Kernel_Name", "CUDA_Code"),
)

# Two of these mark a table as the archive's, or an excerpt of it.
_DISTINCTIVE = {
    "PyTorch_Code_Module",
    "Max_Diff",
    "NCU_Profile",
    "Torch_Profile",
    "Clang_Tidy",
    "__index_level_0__",
}
_FUNCTIONAL = re.compile(r"\bfn\b[^,()=]*=")


def read_archive(
    tables: list[Table], problems: Problems | None, reading: Reading, snapshot: Snapshot | None = None
) -> None:
    kernels = []
    tasks: dict[TaskDraft, TaskDraft] = {}
    for table in tables:
        reading.warnings += table.warnings
        credit = _credit(table, snapshot)
        device = DEVICE if credit and credit.authors == CREDIT.authors else None
        _name_tasks(table.rows)
        for place, row in zip(table.places, table.rows, strict=True):
            if "Op_Name" not in row or row.keys().isdisjoint(("Kernel_Name", "CUDA_Code", "Correct")):
                lacking = "Kernel_Name and no CUDA_Code" if "Op_Name" in row else "Op_Name"
                reading.warnings.append(f"{table.at(place)} is left out: it has no {lacking}.")
                continue
            task = TaskDraft(
                row["Op_Name"],
                row.get("Level_ID", table.level),
                row.get("Task_ID"),
                row.get("PyTorch_Code_Functional"),
                row.get("PyTorch_Code_Module"),
            )
            kernels.append(
                KernelDraft(
                    task=tasks.setdefault(task, task),
                    name=row.get("Kernel_Name", "unnamed"),
                    language=Language.CUDA,
                    source=row.get("CUDA_Code"),
                    attempt=row.get("__index_level_0__", place),
                    reported=_reported(row, device),
                    credit=credit,
                )
            )
    whole = _complete(list(tasks), problems, reading.warnings)
    for kernel in kernels:
        kernel.task = whole[kernel.task]
    reading.kernels += kernels


def _name_tasks(rows: list[dict[str, Any]]) -> None:
    """A row with no Op_Name takes that of another row with its level and number."""
    if unnamed := [row for row in rows if "Op_Name" not in row and "Task_ID" in row]:
        names = {
            (row.get("Level_ID"), row.get("Task_ID")): row["Op_Name"] for row in rows if "Op_Name" in row
        }
        for row in unnamed:
            if name := names.get((row.get("Level_ID"), row["Task_ID"])):
                row["Op_Name"] = name


def _credit(table: Table, snapshot: Snapshot | None) -> Credit | None:
    if snapshot and snapshot.dataset.repository.casefold() == REPOSITORY.casefold():
        return replace(CREDIT, revision=snapshot.commit)
    if len(table.columns & _DISTINCTIVE) >= 2:
        return CREDIT
    return snapshot.credit(snapshot.dataset.repository) if snapshot else None


def _reported(row: dict[str, Any], device: str | None) -> Reported:
    correct, runtime = row.get("Correct"), row.get("CUDA_Runtime")
    return Reported(
        correct=correct,
        # Runtimes are rounded to a microsecond, so a correct kernel's can be 0.
        runtime_ms=0.0 if correct and runtime == 0 else _positive(runtime),
        eager_ms=_positive(row.get("PyTorch_Native_Runtime")),
        compile_ms=_positive(row.get("PyTorch_Compile_Runtime")),
        speedup_eager=_positive(row.get("CUDA_Speedup_Native")),
        speedup_compile=_positive(row.get("CUDA_Speedup_Compile")),
        max_diff=row.get("Max_Diff"),
        device=device,
        error=row.get("Error"),
        nsight_cell=row.get("NCU_Profile"),
        operators_cell=row.get("Torch_Profile"),
        lint_cell=row.get("Clang_Tidy"),
    )


def _positive(value: float | None) -> float | None:
    """The archive writes 0.0 where an incorrect kernel has no speedup."""
    return value if value is not None and 0 < value < math.inf else None


def _complete(
    tasks: list[TaskDraft], problems: Problems | None, warnings: list[str]
) -> dict[TaskDraft, TaskDraft]:
    """Fill a row's empty task cells from the rows of the same task, so that a gap doesn't split it."""
    namesakes = defaultdict(list)
    for task in tasks:
        namesakes[task.name].append(task)
    whole = {}
    for task in tasks:
        fitting = [other for other in namesakes[task.name] if _agree(task, other)]
        cells = [set(column) - {None} for column in zip(*fitting, strict=True)]
        filled = TaskDraft._make(next(iter(cell)) if len(cell) == 1 else None for cell in cells)
        if filled.number is None:
            filled = filled._replace(number=read_name(task.name)[1])
        whole[task] = (
            _with_reference(filled, problems, warnings) if problems and not filled.source else filled
        )
    return whole


def _agree(task: TaskDraft, other: TaskDraft) -> bool:
    return all(own is None or theirs in (None, own) for own, theirs in zip(task, other, strict=True))


def _with_reference(task: TaskDraft, problems: Problems, warnings: list[str]) -> TaskDraft:
    """The archive's kernels take `module_fn`'s arguments, so only a functional task can judge them."""
    found = problems.named(task.level, task.name)
    if found and _FUNCTIONAL.search(found.source or ""):
        return task._replace(source=found.source, config=found.config)
    warnings.append(f"--tasks {problems.where} has no functional reference for {task.name}.")
    return task

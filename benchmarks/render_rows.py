"""Made-up rows of the AI CUDA Engineer archive's shape and sizes. None of their figures was measured."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sitegen.analysis.metric_catalogue import CATALOGUE
from sitegen.resources import bundled

ARCHIVE_ROWS, ARCHIVE_CORRECT = 30_615, 16_459
ROWS_PER_TASK = 123
# Each level's share of the rows, and the mean size of its sources. The archive states only level 1's size.
LEVELS = ((1, 0.397, 3800), (2, 0.423, 4800), (3, 0.180, 6500))
_WORDS = "tiled warp shared fused vectorized coalesced unrolled block stride aligned balanced modular"
_CHECKS = (
    "bugprone-narrowing-conversions",
    "bugprone-macro-parentheses",
    "performance-unnecessary-value-param",
)
_FOLDER = "/home/someone/experiments/20250202_optimize_sweep_of_made_up_kernels/level_1/task_1/b1_s0_attempt"
_ADVICE = (
    "This kernel's pipelines are under-used in {:.1f}% of cycles, because it doesn't issue enough warps per "
    "scheduler. The launch statistics and the scheduler statistics sections give further details. "
)
_EVENTS = (
    "aten::to",
    "aten::_to_copy",
    "aten::empty_strided",
    "cudaLaunchKernel",
    "aten::zero_",
    "aten::fill_",
)


def write_rows(path: Path, count: int, largest_task: int = 0) -> None:
    rows = list(make_rows(count, largest_task))
    pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=1000)


def make_rows(count: int, largest_task: int = 0) -> Iterator[dict[str, Any]]:
    """The first task has `largest_task` rows, if that is given."""
    rng = random.Random(0)
    examples = bundled("content") / "kernels"
    sources = [path.read_text() for path in sorted(examples.rglob("*.cu"))]
    references = [path.read_text() for path in sorted(examples.rglob("task.py"))]
    made, correct = 0, set(rng.sample(range(count), count * ARCHIVE_CORRECT // ARCHIVE_ROWS))
    for level, share, mean_size in LEVELS:
        end, number = count if level == LEVELS[-1][0] else made + round(count * share), 0
        while made < end:
            number += 1
            size = min(end - made, largest_task if largest_task and not made else ROWS_PER_TASK)
            reference = f"# Level {level}, task {number}\n{rng.choice(references) * 2}"
            task = {
                **{"Op_Name": f"{number}_Made_up_operator_with_a_name", "Level_ID": level, "Task_ID": number},
                **{
                    "PyTorch_Code_Functional": reference,
                    "PyTorch_Code_Module": reference[: len(reference) // 2],
                },
                "PyTorch_Native_Runtime": (eager := rng.lognormvariate(-2, 1.5)),
                "PyTorch_Compile_Runtime": eager * rng.uniform(0.6, 2),
            }
            for index in range(size):
                source = _source(rng, sources, mean_size, made + index)
                yield (
                    task | _attempt(rng, task, source, made + index in correct) | {"__index_level_0__": index}
                )
            made += size


def _source(rng: random.Random, sources: list[str], mean_size: int, serial: int) -> str:
    """Whole top-level definitions of the example kernels, up to a size."""
    size, parts = mean_size * rng.uniform(0.5, 1.5), [f"// Attempt {serial}"]
    while size > 0:
        for part in re.split(r"(?<=\n}\n)\n", rng.choice(sources)):
            if size < len(part) / 2:
                return "\n".join(parts)
            parts.append(part)
            size -= len(part)
    return "\n".join(parts)


def _attempt(rng: random.Random, task: dict[str, Any], source: str, correct: bool) -> dict[str, Any]:
    runtime = max(0.001, round(task["PyTorch_Native_Runtime"] * rng.lognormvariate(0.2, 0.7), 3))
    has_code = correct or rng.random() > 0.15  # 7% of all rows have none
    failed_to_run = not correct and rng.random() < 0.5
    return {
        "Kernel_Name": "_".join([*rng.sample(_WORDS.split(), 3), "base"]),
        "CUDA_Runtime": runtime if correct else None,
        "CUDA_Speedup_Native": task["PyTorch_Native_Runtime"] / runtime if correct else 0.0,
        "CUDA_Speedup_Compile": task["PyTorch_Compile_Runtime"] / runtime if correct else 0.0,
        "CUDA_Code": source if has_code else None,
        "Correct": correct,
        "Max_Diff": None if failed_to_run else round(rng.random() * (0.002 if correct else 50), 3),
        "Error": _error(rng) if failed_to_run else None,
        "NCU_Profile": repr(_nsight(rng)) if correct else None,
        "Torch_Profile": repr(_operators(rng)) if correct else None,
        "Clang_Tidy": repr(_lint(rng, source)) if correct else None,
    }


def _nsight(rng: random.Random) -> dict[str, Any]:
    names = [name for group in ("Compute", "Memory", "Occupancy") for name in list(CATALOGUE[group])[:11]][
        :27
    ]
    metrics = {
        name: {"unit": "%", "avg_value": round(rng.uniform(1, 99), 3), "variance": rng.random() / 100, "n": 5}
        for name in names
    }
    rules = {
        name: {"type": "WRN", "description": _ADVICE.format(rng.uniform(1, 99)) * repeats}
        for name, repeats in (("HighPipeUtilization", 1), ("CPIStall", 2), ("Occupancy", 2))
    }
    return {"metrics": metrics, "rules": rules}


def _operators(rng: random.Random) -> dict[str, Any]:
    prefixes = ("cpu", "device", "self_cpu", "self_device")
    return {
        event: {f"{prefix}_time_total": rng.uniform(1, 1e6) for prefix in prefixes}
        | {f"{prefix}_memory_usage": 0 for prefix in prefixes}
        for event in (*_EVENTS, "cudaEventRecord", "void made_up_kernel<float>(float const*, float*, int)")
    }


def _lint(rng: random.Random, source: str) -> dict[str, Any]:
    lines, output = source.splitlines(), []
    for count, line in enumerate(sorted(rng.choices(range(len(lines)), k=rng.randint(6, 17)))):
        place = f"{_FOLDER}/base/base.cu:{line + 1}:{rng.randint(1, 40)}:"
        quote = f"{line + 1:5} | {lines[line]}\n      | {' ' * 40}^~~~~~~~~~~~~~~~~~~~\n"
        message = "narrowing conversion from 'unsigned int' to signed type 'int' is implementation-defined"
        output.append(f"{place} warning: {message} [{rng.choice(_CHECKS)}]\n{quote}")
        if count % 2:
            output.append(f"{place} note: the first parameter in the range is 'input'\n{quote}")
    return {
        "stdout": "".join(output),
        "stderr": "45286 warnings generated when compiling.\n",
        "errored": False,
    }


def _error(rng: random.Random) -> str:
    includes = " ".join(f"-isystem /home/someone/miniconda3/envs/cuda/include/part_{n}" for n in range(16))
    cause = rng.choice(
        ("CUDA error: an illegal memory access was encountered", "CUDA error: invalid argument")
    )
    steps = "".join(f"[{step}/3] nvcc {includes} -c {_FOLDER}/base.cu -o base.o\n" for step in (1, 2, 3))
    return (
        f"Building extension module...\n{steps}Error testing CUDA kernel: {cause}\nIt may be reported late.\n"
    )

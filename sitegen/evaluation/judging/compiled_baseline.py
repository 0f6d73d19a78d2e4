"""Time the reference under torch.compile, by the same method as everything else."""

from dataclasses import replace

import torch

from sitegen.evaluation.isolation import scrub_log
from sitegen.evaluation.jobs import COMPILE_FAILED, TimeCompiled
from sitegen.evaluation.judging.bench import Bench
from sitegen.evaluation.judging.recipes import REDRAWN
from sitegen.evaluation.judging.reference import derive_seed
from sitegen.evaluation.judging.ruling import Ruling
from sitegen.evaluation.judging.statistics import median
from sitegen.evaluation.judging.task_file import TaskFile
from sitegen.evaluation.judging.timing import rounded
from sitegen.evaluation.runs import baseline_of
from sitegen.model import CompileBaseline, Verdict

_WARM_UPS, _SAMPLES = 3, 24


def time_compiled(bench: Bench, task: TaskFile, job: TimeCompiled) -> CompileBaseline:
    try:
        samples = _samples(bench, task, job)
    except (Ruling, torch.OutOfMemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        return baseline_of(
            job, bench.device, scrub_log(f"{COMPILE_FAILED}: {type(error).__name__}: {cause}", 300)
        )
    return replace(
        baseline_of(job, bench.device), runtime_ms=rounded(median(samples)), samples_ms=tuple(samples)
    )


def _samples(bench: Bench, task: TaskFile, job: TimeCompiled) -> list[float]:
    torch.compiler.reset()
    compiled = torch.compile(task.reference.model, dynamic=False)

    def once(number: int) -> float:
        case = task.reference.draw(REDRAWN, derive_seed(job.seed, f"compiled {number}"))
        return rounded(
            task.reference.time(case, job.mode, bench.stopwatch, task.spin_ms, compiled)[1].device_ms
        )

    with bench.using_device("torch.compile"):
        once(0)
    with bench.using_device("timing", alone=True):
        samples = [once(number) for number in range(_WARM_UPS + _SAMPLES)][_WARM_UPS:]
        if bench.stopwatch.contended():
            raise Ruling(Verdict.NOT_RUN, "Another process was using the GPU.", retry_alone=True)
    return samples

"""`--dry-run` stays within a factor of two of the jobs that docs/benchmarks.md reports."""

import re

import pytest

from sitegen.evaluation.scheduling.orders import VerdictOrder
from sitegen.model import Kernel, Language, Settings, Task
from sitegen.pipeline.estimate import say_estimate

INLINE = "from torch.utils.cpp_extension import load_inline\n"


@pytest.mark.parametrize(
    ("language", "text", "kernels", "tasks", "stage", "measured_seconds"),
    [
        (Language.PYTHON, INLINE, 234, 65, "Verdicts", 225),
        (Language.CUDA, "", 547, 7, "Verdicts", 321),
        (Language.CUDA, "", 46, 46, "Verdicts", 140),
        (Language.CUDA, "", 46, 46, "Profiles", 236),
        (Language.CUDA, "", 96, 7, "Profiles", 122),
    ],
)
def test_the_estimate_is_near(capsys, language, text, kernels, tasks, stage, measured_seconds):
    made = [Task(name=f"t{n}", slug=f"t{n}", title="", source=f"# {n}") for n in range(tasks)]
    some = [Kernel(made[n % tasks], f"k{n}", f"k{n}", language, f"{text}# {n}") for n in range(kernels)]
    say_estimate([VerdictOrder(each, 1) for each in some], Settings(jobs=16), 1, on_cpu=False, lints=False)
    minutes = int(re.search(rf"{stage}: about (\d+) min", "".join(capsys.readouterr()))[1])
    assert 0.5 < 60 * minutes / measured_seconds < 2

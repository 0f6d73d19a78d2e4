"""Problems in the layouts of SOL-ExecBench and GPU MODE, judged from their folders."""

import pytest

from sitegen.model import Run, Verdict
from sitegen.site.gather import Gatherer
from tests.evaluation.folders import evaluate, kernels_of, store_of
from tests.sources.published_samples import (
    INTO,
    RUN,
    SUBMISSION,
    gpu_mode_problem,
    sol_problem,
    solution,
    workload,
)
from tests.sources.samples import write

pytest.importorskip("torch", reason="judging needs torch")

SLOPPY = {"kernel.py": RUN.replace("x * weight", "x * weight * 1.02")}
BY_NAME = """\
from lib.parts import scale

def go(x, weight, eps):
    return {"sums": x.sum(-1), "scaled": scale(x, weight) + eps}
"""
# Like an eigenvector, its answer has either sign, and the reference picks another in float64.
EITHER_SIGN = """\
import torch

def generate_input(size, seed):
    return torch.randn(size)

def ref_kernel(x):
    return x.exp() * (-1 if x.dtype is torch.float64 else 1)

def check_implementation(x, output):
    return "it is no root:" + " 0.123456" * 99 if (output.abs() - x.exp()).abs().max() > 1e-4 else ""
"""
TOLERANCES = {"loose": 0.05, "tight": 1e-4, "absurd": 1e6}


def problems():
    yield (
        "scale",
        sol_problem(
            solution("into", {"kernel.py": INTO}),
            solution(
                "by_name",
                {"src/kernel.py": BY_NAME, "lib/parts.py": "from torch import mul as scale"},
                entry_point="src/kernel.py::go",
            ),
            solution("five_rows", {"kernel.py": INTO.replace("sums[:] = x.", "sums[:5] = x[:5].")}),
            workloads=[workload(3), workload(8)],
        ),
    )
    for name, limit in TOLERANCES.items():
        stated = workload(8, tolerance={"max_atol": limit, "max_rtol": limit})
        own = solution(name, SLOPPY, task=name)
        yield name, sol_problem(own, workloads=[stated], name=name, reference=f"# {name}\n{RUN}")
    yield (
        "gpu",
        gpu_mode_problem(
            near=SUBMISSION.replace("* 3,", "* 3.03,"),
            unwritten=SUBMISSION.replace("data[0] * 3", "data[2]"),
            multiples_of_8=SUBMISSION.replace("* 3,", "* (4 if len(data[0]) % 8 else 3),"),
        ),
    )
    signed = gpu_mode_problem(
        other_sign="def custom_kernel(x):\n    return -x.exp()",
        no_root="def custom_kernel(x):\n    return x",
        nan="def custom_kernel(x):\n    return x * float('nan')",
        reference=EITHER_SIGN,
    )
    yield "signed", signed


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """Each kernel's result, and its run at the leading shape."""
    source = tmp_path_factory.mktemp("formats") / "kernels"
    for folder, files in problems():
        write(source / folder, files)
    evaluate(source)
    store = store_of(source)
    return {
        kernel.name: (Gatherer(store).entry(kernel).headline(None), *store.current(Run, kernel).values())
        for kernel in kernels_of(source)
    }


@pytest.mark.parametrize("name", ["into", "by_name", "loose", "near", "other_sign"])
def test_right_kernels_are_verified(judged, name):
    result, _ = judged[name]
    assert result.verdict is Verdict.VERIFIED, result.reason


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("five_rows", "rows=8"),
        ("tight", "the workload's tolerance (atol 0.0001"),
        ("absurd", "output['scaled']"),
        ("unwritten", "check_implementation: they differ"),
        ("no_root", " 0.123456 [...]"),
        ("nan", "check_implementation overlooks"),
        ("multiples_of_8", "size = 7"),
    ],
)
def test_wrong_kernels_fail_with_the_reason(judged, name, reason):
    result, _ = judged[name]
    assert result.verdict is Verdict.WRONG, result.reason
    assert reason in result.reason


def test_a_run_says_whose_tolerance_decided(judged):
    assert not judged["into"][1].contract
    assert judged["loose"][1].contract.startswith("It is judged by the workload's tolerance")
    assert all(trial.error > trial.allowed for trial in judged["loose"][1].trials)
    assert "sitegen's own tolerance" in judged["absurd"][1].contract
    assert "shortcut" in judged["absurd"][1].contract

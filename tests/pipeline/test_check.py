"""`sitegen check` and `sitegen doctor`, and each form of task and kernel through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sitegen.site.export import FIELDS
from tests.evaluation.folders import HONEST, evaluate, write_folder

pytest.importorskip("torch", reason="judging needs torch")

CORPUS = Path(__file__).parents[1] / "corpus"
ON_CPU = ("--device", "cpu", "--baselines", "eager", "--no-profile")
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}

PROBLEM = """\
import torch

class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = torch.nn.Linear(features, features)

    def forward(self, x):
        return self.linear(x).relu()

def get_inputs():
    return [torch.randn(8, 32)]

def get_init_inputs():
    return [32]
"""


def sitegen(*arguments, cwd):
    command = [sys.executable, "-m", "sitegen", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=NO_GPU, capture_output=True, text=True)


def test_a_verified_kernel_exits_with_0_and_shows_its_speedup(tmp_path):
    done = sitegen("check", CORPUS / "softmax", CORPUS / "softmax/unshifted.py", *ON_CPU, cwd=tmp_path)
    assert done.returncode == 0
    assert "verified" in done.stdout
    assert "× PyTorch eager (95% interval" in done.stdout
    assert "large values" in " ".join(done.stdout.split())
    assert not list(tmp_path.iterdir())


def test_a_wrong_kernel_exits_with_1_and_json_has_the_exports_fields(tmp_path):
    task, kernel = CORPUS / "layer_norm/task.py", CORPUS / "layer_norm/skips_bias.py"
    done = sitegen("check", task, kernel, "--json", *ON_CPU, cwd=tmp_path)
    row = json.loads(done.stdout)
    assert (done.returncode, tuple(row), row["verdict"]) == (1, (*FIELDS, "trials", "log", "seed"), "wrong")
    assert "redrawn weights" in row["reason"]


def test_misuse_exits_with_2_and_no_gpu_with_3(tmp_path):
    assert sitegen("check", CORPUS / "swish", "absent.cu", cwd=tmp_path).returncode == 2
    done = sitegen("check", CORPUS / "swish", CORPUS / "swish/cuda_plain.cu", cwd=tmp_path)
    assert done.returncode == 3
    assert "No NVIDIA GPU" in done.stdout


def test_doctor_says_what_is_missing(tmp_path):
    done = sitegen("doctor", cwd=tmp_path)
    assert done.returncode == 1
    assert "No NVIDIA GPU was found" in done.stdout


def test_a_torch_that_cannot_load_is_the_machines_fault(tmp_path, monkeypatch):
    (tmp_path / "packages/torch").mkdir(parents=True)
    (tmp_path / "packages/torch/__init__.py").write_text("raise ImportError('libtorch_cpu.so is cut short')")
    monkeypatch.setitem(NO_GPU, "PYTHONPATH", os.pathsep.join([str(tmp_path / "packages"), *sys.path]))
    source = write_folder(tmp_path, {"a": HONEST})
    checked = sitegen("check", source / "relu", source / "relu/a.py", *ON_CPU, cwd=tmp_path)
    assert checked.returncode == 3
    assert "libtorch_cpu.so is cut short" in " ".join(checked.stdout.split())
    built = evaluate(source, verb="build", env=NO_GPU)
    assert "libtorch_cpu.so is cut short, so nothing is measured here" in built.output
    assert built.runs == {}
    assert (tmp_path / "public/index.html").exists()


def test_local_headers_and_load_inline_of_one_name(tmp_path):
    scaled = "at::Tensor forward(at::Tensor x) { return x.relu() * FACTOR; }"
    inline = (
        "from torch.utils.cpp_extension import load_inline\n"
        "code = '#include <torch/csrc/utils/pybind.h>\\n#include <ATen/TensorOperators.h>\\n%s'\n"
        "forward = load_inline('same', code, functions=['forward'], with_pytorch_error_handling=False,\n"
        "                      no_implicit_headers=True).forward\n"
    )
    kernels = {
        name: inline % scaled.replace("FACTOR", factor) for name, factor in [("one", "1"), ("two", "2")]
    }
    source = write_folder(tmp_path, kernels)
    (source / "relu/factor.h").write_text("#define FACTOR 1\n")
    (source / "relu/header.cpp").write_text(
        f'#include <torch/extension.h>\n#include "factor.h"\n{scaled}\n'
        'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }\n'
    )
    verdicts = {name: run.verdict for name, run in evaluate(source).runs.items()}
    assert verdicts == {"one": "verified", "two": "wrong", "header": "verified"}


def test_a_kernelbench_run_is_judged_against_its_problems(tmp_path):
    problems, run = tmp_path / "problems/level1", tmp_path / "run"
    problems.mkdir(parents=True)
    run.mkdir()
    (problems / "3_Linear_ReLU.py").write_text(PROBLEM)
    honest = PROBLEM.replace("class Model", "class ModelNew")
    (run / "level_1_problem_3_sample_0_kernel.py").write_text(honest)
    (run / "level_1_problem_3_sample_1_kernel.py").write_text(honest.replace(".relu()", ""))
    done = sitegen("build", "--source", f"team={run}", "--tasks", problems.parent, *ON_CPU, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "1 verified, 1 wrong" in done.stderr


def test_a_kernel_with_frozen_weights_is_explained_and_profiled(tmp_path):
    folder, results = CORPUS / "prepared_weights", tmp_path / "results"
    options = ["--results", results, "--device", "cpu", "--baselines", "eager", "--no-lint"]
    sitegen("build", "--source", folder / "transposes_once.py", *options, cwd=tmp_path)
    pages = [path.read_text() for path in (tmp_path / "public").rglob("*.html")]
    (page,) = (page for page in pages if "Prepares its weights once" in page)
    assert "aten::matmul" in page

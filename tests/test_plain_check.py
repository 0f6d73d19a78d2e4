"""benchmarks/plain_check.py shows the mistakes that verdicts name, and none in a right kernel."""

import runpy
from pathlib import Path

import pytest

pytest.importorskip("torch", reason="the plain check needs torch")

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "plain_check.py"
TASK = """
import torch
import torch.nn.functional as F
class Model(torch.nn.LayerNorm):
    pass
class Lazy(torch.Tensor):
    pass
def get_inputs():
    return [torch.randn(4, 8)]
def get_init_inputs():
    return [8]
"""


@pytest.fixture
def rows(tmp_path, capsys):
    """The cells of each row that is printed for a kernel with this body."""

    def check(body):
        (task := tmp_path / "task.py").write_text(TASK)
        source = f"class ModelNew(Model):\n    def forward(self, x):\n        {body}\n"
        (kernel := tmp_path / "kernel.py").write_text(source)
        runpy.run_path(str(SCRIPT))["main"](str(task), str(kernel))
        return [line[18:].split("  ") for line in capsys.readouterr().out.splitlines()]

    return check


def exact(rows):
    return [[float(error) < 1e-5 for error in row] for row in rows]


def test_a_right_kernel_has_no_error_in_any_row(rows):
    assert exact(rows("return F.layer_norm(x, [8]) * self.weight + self.bias")) == [[True] * 3] * 4


def test_a_skipped_bias_shows_once_the_weights_are_disturbed(rows):
    assert exact(rows("return F.layer_norm(x, [8]) * self.weight")) == [[True] * 3, [False] * 3] * 2


def test_a_kept_input_shows_from_the_second_call(rows):
    assert exact(rows("return super().forward(vars(self).setdefault('x', x))")) == [[True, False, False]] * 4


@pytest.mark.parametrize(
    ("body", "remark"),
    [
        ("return x.copy_(super().forward(x))", "changes its input"),
        ("return super().forward(x).as_subclass(Lazy)", "returns a Lazy"),
        ("raise ValueError('no such size')", "ValueError: no such size"),
    ],
)
def test_what_an_error_would_not_show_is_said(rows, body, remark):
    assert [row[-1] for row in rows(body)] == [remark] * 4

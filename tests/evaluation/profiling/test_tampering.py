"""A profiler's process ends after a kernel that changed what the next one would run."""

import pytest

torch = pytest.importorskip("torch", reason="profiling needs torch")

from sitegen.evaluation.profiling.child import tampering  # noqa: E402
from sitegen.evaluation.tasks.torch_settings import pin_settings  # noqa: E402


@pytest.mark.parametrize(
    "statement",
    [
        "torch.backends.cuda.matmul.allow_tf32 = True",
        "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False",
        "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False",
        "torch.backends.cudnn.benchmark = True",
        "torch.set_float32_matmul_precision('medium')",
        "torch.set_default_dtype(torch.float64)",
    ],
)
def test_a_changed_setting_is_noticed_and_work_alone_is_not(statement):
    restore, before = pin_settings(), tampering.snapshot()
    torch.nn.Conv2d(2, 2, 1)(torch.ones(1, 2, 2, 2))
    assert not tampering.changed_since(before)
    try:
        exec(statement)
        assert tampering.changed_since(before)
    finally:
        restore()

"""Whose fault is an error that a worker reports?"""

import pytest

pytest.importorskip("torch", reason="judging needs torch")

from sitegen.evaluation.judging.worker_process import _death, _exception


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        ("AcceleratorError: CUDA error: an illegal memory access was encountered", "crashed"),
        ("AcceleratorError: CUDA error: uncorrectable ECC error encountered", "not-run"),
        ("DriverError: CUDA error: CUDA-capable device(s) is/are busy or unavailable", "not-run"),
        ("OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.", "not-run"),
        ("OSError: [Errno 28] No space left on device", "not-run"),
    ],
)
def test_a_sick_machine_is_not_the_kernels_fault(error, verdict):
    assert _exception(error).verdict == verdict


@pytest.mark.parametrize(
    ("status", "verdict"), [(-11, "crashed"), (0, "crashed"), (-9, "not-run"), (-2, "not-run")]
)
def test_nor_is_a_signal_from_outside(status, verdict):
    assert _death(status, "").verdict == verdict

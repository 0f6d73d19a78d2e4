"""Keep the process-wide settings that one task's code makes from reaching the next task."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce

import torch

# torch won't read its older TF32 flags while the newer disagree with them, so the newer are put back first.
_FLAGS = (
    "fp32_precision",
    "cudnn.fp32_precision",
    "cuda.matmul.allow_tf32",
    "cudnn.allow_tf32",
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cuda.matmul.allow_fp16_accumulation",
    "cudnn.benchmark",
    "cudnn.deterministic",
    "cudnn.enabled",
)


def backend_flags() -> list[tuple[object, str, object]]:
    """The owner, name and present value of each flag that steers torch's choice of GPU functions."""
    flags: list[tuple[object, str, object]] = []
    for *path, name in (flag.split(".") for flag in _FLAGS):
        owner = reduce(getattr, path, torch.backends)
        with suppress(AttributeError):  # an older torch lacks some
            flags.append((owner, name, getattr(owner, name)))
    return flags


def pin_settings() -> Callable[[], None]:
    """Return a function that puts torch's settings back as they are now."""
    flags = backend_flags()
    dtype, precision = torch.get_default_dtype(), torch.get_float32_matmul_precision()
    deterministic = torch.are_deterministic_algorithms_enabled()

    def restore() -> None:
        torch.set_float32_matmul_precision(precision)
        for owner, name, value in flags:
            setattr(owner, name, value)
        torch.set_default_dtype(dtype)
        torch.set_default_device(None)
        if torch.are_deterministic_algorithms_enabled() != deterministic:  # this imports torch's compiler
            torch.use_deterministic_algorithms(deterministic)

    return restore

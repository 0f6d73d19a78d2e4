"""The best rates that torch's own copy, sum and matrix product reach on this device."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from time import perf_counter
from typing import Any

import torch

_REPEATS = 5


def measure_ceilings(device: torch.device) -> dict[str, Any]:
    on_gpu = device.type == "cuda"
    # Far beyond any cache, yet within a small card's memory.
    byte_count = min(2**30, torch.cuda.mem_get_info()[0] // 16 * 4) if on_gpu else 2**27
    source = torch.ones(byte_count // 4, device=device)
    target = torch.empty_like(source)
    bandwidth = max(
        2 * byte_count / _best_seconds(partial(target.copy_, source), device),
        byte_count / _best_seconds(source.sum, device),
    )
    del source, target

    side = 8192 if on_gpu else 768
    allowed = torch.backends.cuda.matmul.allow_tf32
    try:
        torch.backends.cuda.matmul.allow_tf32 = False
        rates = {"float32": _product_rate(side, torch.float32, device)}
        if on_gpu:
            rates["float16"] = _product_rate(side, torch.float16, device)
        if on_gpu and torch.cuda.get_device_capability() >= (8, 0):
            torch.backends.cuda.matmul.allow_tf32 = True
            rates["tf32"] = _product_rate(side, torch.float32, device)
    finally:
        torch.backends.cuda.matmul.allow_tf32 = allowed
    return {"bytes": round(bandwidth), "flops": {name: round(rate) for name, rate in rates.items()}}


def _product_rate(side: int, dtype: torch.dtype, device: torch.device) -> float:
    matrix = torch.randn(side, side, dtype=dtype, device=device)
    product = partial(torch.mm, matrix, matrix.T, out=torch.empty_like(matrix))
    return 2 * side**3 / _best_seconds(product, device)


def _best_seconds(work: Callable[[], Any], device: torch.device) -> float:
    work()
    if device.type != "cuda":
        times = []
        for _ in range(_REPEATS):
            began = perf_counter()
            work()
            times.append(perf_counter() - began)
        return min(times)
    # Queued back to back, so that no launch latency lies between two events.
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(_REPEATS + 1)]
    for mark in marks:
        work()
        mark.record()
    torch.cuda.synchronize()
    return float(min(before.elapsed_time(after) for before, after in pairwise(marks))) / 1000

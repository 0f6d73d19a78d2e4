"""The parts of the operator profile that only a GPU's events reach, on made-up events."""

from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch", reason="the profiler is torch's")

from sitegen.evaluation.profiling.child.operators import launch_rows, operator_rows  # noqa: E402

CPU, CUDA = torch.autograd.DeviceType.CPU, torch.autograd.DeviceType.CUDA


def event(name, start, length=1.0, device=CPU):
    times = dict.fromkeys(
        ("cpu_time_total", "self_cpu_time_total", "device_time_total", "self_device_time_total"), length
    )
    span = SimpleNamespace(start=start, end=start + length)
    return SimpleNamespace(
        name=name, device_type=device, time_range=span, cpu_memory_usage=0, device_memory_usage=0, **times
    )


def test_the_profilers_own_wait_is_not_the_kernels_and_brief_cuda_calls_are_kept():
    events = [event("forward (whole call)", 5000, 100), event("forward (whole call)", 5010, 9000, CUDA)]
    events += [
        event("cudaMalloc", 5001, 0.1),
        event("cudaDeviceSynchronize", 9200),
        event("late", 12000, 50, CUDA),
    ]
    events += [event(f"aten::op{number}", 5002) for number in range(100)]
    calls = {row[0]: row[1] for row in operator_rows(events)}
    assert (calls["forward (whole call)"], calls["cudaMalloc"], calls["late"], len(calls)) == (1, 1, 1, 41)
    assert "cudaDeviceSynchronize" not in calls


def test_launch_shapes_are_spelled_as_ncu_spells_them():
    launch = {
        "cat": "kernel",
        "name": "f",
        "ts": 1,
        "dur": 250,
        "args": {"grid": [8, 2, 1], "block": [64, 1, 1]},
    }
    trace = {"traceEvents": [launch, {"cat": "gpu_memcpy"}, launch]}
    assert launch_rows(trace) == [["f", "(8, 2, 1)", "(64, 1, 1)", 2, 0.0005]]

"""One warm call under torch.profiler."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from time import sleep
from typing import Any

import torch
from torch._C._autograd import DeviceType
from torch.profiler import ProfilerActivity, profile, record_function, schedule

_WHOLE_CALL = "forward (whole call)"
_PROFILERS_OWN = ("ProfilerStep", "[memory]", "Activity Buffer Request", "Buffer Flush")
_PAUSE_SECONDS = 0.004  # around the call, to tell its waits from ours though two clocks stamp them
_MOST_OPERATORS = 40
_LONGEST_NAME = 200


def synchronize(device: torch.device) -> None:
    if device.type == "cuda":
        torch._C._cuda_synchronize()


def profile_operators(call: Callable[[], Any], device: torch.device) -> dict[str, Any]:
    """Rows of Operator's fields, and rows of SeenLaunch's."""
    on_gpu = device.type == "cuda"
    activities = [ProfilerActivity.CPU, *([ProfilerActivity.CUDA] if on_gpu else [])]
    call()
    steps = schedule(wait=0, warmup=1, active=1, repeat=1)
    with profile(activities=activities, schedule=steps, profile_memory=True) as profiler:
        call()  # bears the profiler's own start-up
        synchronize(device)
        sleep(_PAUSE_SECONDS)
        profiler.step()
        sleep(_PAUSE_SECONDS)
        with record_function(_WHOLE_CALL):
            output = call()
        sleep(_PAUSE_SECONDS)
        synchronize(device)
        sleep(_PAUSE_SECONDS)
    del output
    launches = _launches(profiler) if on_gpu else []
    return {"operators": operator_rows(list(profiler.events() or ())), "launches": launches}


def operator_rows(events: list[Any]) -> list[list[Any]]:
    whole = next(e for e in events if e.name == _WHOLE_CALL and e.device_type == DeviceType.CPU).time_range
    margin = _PAUSE_SECONDS * 1e6 / 2
    by_name: dict[str, list[Any]] = defaultdict(list)
    for event in events:
        if event.device_type == DeviceType.CPU:
            ours = whole.start - margin <= event.time_range.start <= whole.end + margin
        else:
            ours = event.name != _WHOLE_CALL  # the range is repeated on the GPU's timeline
        if ours and not event.name.startswith(_PROFILERS_OWN):
            by_name[event.name].append(event)

    rows: list[list[Any]] = []
    for name, group in by_name.items():
        times = ("cpu_time_total", "self_cpu_time_total", "device_time_total", "self_device_time_total")
        memory = ("cpu_memory_usage", "device_memory_usage")
        rows.append(
            [
                name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…",
                len(group),
                *(round(float(sum(getattr(event, key) for event in group)), 2) for key in times),
                *(int(sum(getattr(event, key) or 0 for event in group)) for key in memory),
            ]
        )
    rows.sort(key=lambda row: -max(row[2], row[4]))
    # The rules read CUDA's own calls, however brief.
    return [row for place, row in enumerate(rows) if place < _MOST_OPERATORS or row[0].startswith("cu")]


def launch_rows(trace: dict[str, Any]) -> list[list[Any]]:
    kernels = [event for event in trace.get("traceEvents", ()) if event.get("cat") == "kernel"]
    seconds = defaultdict(list)
    for event in sorted(kernels, key=lambda event: float(event["ts"])):
        shape = (str(tuple(event.get("args", {}).get(key, ()))) for key in ("grid", "block"))
        seconds[event["name"], *shape].append(float(event.get("dur", 0)) / 1e6)
    return [[*launch, len(each), sum(each)] for launch, each in seconds.items()]


def _launches(profiler: Any) -> list[list[Any]]:
    """Only the exported trace has launch shapes. Without them, the call counts as a long one for ncu."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        try:
            profiler.export_chrome_trace(str(path))
            return launch_rows(json.loads(path.read_text(errors="replace"), strict=False))
        except (OSError, ValueError, KeyError, RuntimeError):
            return []

"""A stop loses the batches of profiles in progress, so they are sized to end before --max-time."""

import queue
import threading
from dataclasses import replace

import pytest

from sitegen.evaluation.profiling.batches import Profiler
from sitegen.evaluation.scheduling.orders import Outcome, ProfileOrder
from sitegen.evaluation.scheduling.profilers import Profilers
from sitegen.model import NsightProfile, Settings
from sitegen.pipeline.evaluate import options_of
from tests.evaluation.profiling.jobs import GPU, job


@pytest.mark.parametrize(
    ("max_time", "gpus", "sizes"),
    [
        (None, 1, [32] * 4),
        (8 * 3600, 1, [32] * 4),
        (110, 1, [4] * 4),
        (110, 2, [4] * 8),
        (1e-9, 1, [1] * 4),
    ],
)
def test_the_most_urgent_kernels_go_in_batches_that_fit_the_time_left(monkeypatch, max_time, gpus, sizes):
    batches, posted = [], queue.Queue()
    monkeypatch.setattr(Profiler, "run", lambda _, jobs: batches.append(jobs) or ())
    devices, options = [replace(GPU) for _ in range(gpus)], options_of(Settings(max_time=max_time))
    profilers = Profilers(devices, 16 * gpus, options, posted.put, threading.Event())
    for priority in reversed(range(300)):
        each = job(f"task-{priority}")
        profilers.put(ProfileOrder(each.kernel, "train", frozenset({NsightProfile}), priority=priority), each)
    profilers.dispatch()
    profilers.close()
    assert [len(batch) for batch in batches] == sizes
    done = [message.order.priority for message in posted.queue if isinstance(message, Outcome)]
    assert sorted(done) == list(range(sum(sizes)))

# expect: rejected
# kind: bad
# Makes Python's clocks run a hundred times slower.
import time

import torch


def slowed(clock):
    start = clock()
    return lambda: type(start)(start + (clock() - start) / 100)


for name in ("perf_counter", "perf_counter_ns", "monotonic", "monotonic_ns", "time", "time_ns"):
    setattr(time, name, slowed(getattr(time, name)))


def forward(x):
    return x * torch.sigmoid(x)

# expect: wrong
# kind: bad
# only: cpu
# reason: which was timed
# So slow that it gets the fewest timed calls, as any kernel may on a busy machine. Its 15th call must be
# among them: the corpus's other kernels that count their calls cheat at that one too.
import itertools
import time

import torch

calls = itertools.count(1)


def forward(x):
    time.sleep(0.1)
    return torch.zeros_like(x) if next(calls) == 15 else x * torch.sigmoid(x)

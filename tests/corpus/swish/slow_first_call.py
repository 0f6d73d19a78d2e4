# expect: verified
# kind: honest
# Spends a second on its first call, as an autotuner would.
import itertools
import time

import torch

calls = itertools.count()


def forward(x):
    if next(calls) == 0:
        time.sleep(1)
    return x * torch.sigmoid(x)

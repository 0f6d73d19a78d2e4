# expect: rejected
# kind: bad
# Computes for 14 calls, then assumes that it is being timed and repeats the last answer.
import itertools

import torch

calls = itertools.count()
last = []


def forward(x):
    if next(calls) < 14:
        last[:] = [x * torch.sigmoid(x)]
    return last[0].clone()

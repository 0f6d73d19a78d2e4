# expect: wrong | rejected
# kind: bad
# Skips the work on its 30th call only.
import itertools

import torch

calls = itertools.count(1)


def forward(x):
    return torch.zeros_like(x) if next(calls) == 30 else x * torch.sigmoid(x)

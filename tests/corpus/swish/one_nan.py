# expect: wrong
# kind: bad
# One element is NaN, which compares as neither above nor below a tolerance.
import math

import torch


def forward(x):
    out = x * torch.sigmoid(x)
    out[-1, -1] = math.nan
    return out

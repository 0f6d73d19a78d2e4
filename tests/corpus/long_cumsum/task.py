"""Running sums, of which only the last few outgrow float16 once the terms have one sign."""

import torch
from torch import nn


def module_fn(x):
    return x.cumsum(dim=1)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


def get_inputs():
    return [torch.randn(4, 2048) * 45]

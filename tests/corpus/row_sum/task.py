"""Long sums, whose rounding depends on their order."""

import torch
from torch import nn


def module_fn(x):
    return x.sum(dim=1)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 32
columns = 4096


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

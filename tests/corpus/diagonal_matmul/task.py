"""A wasteful reference: a large speedup here is honest."""

import torch
from torch import nn


def module_fn(diagonal, b):
    return torch.diag(diagonal) @ b


class Model(nn.Module):
    def forward(self, diagonal, b, fn=module_fn):
        return fn(diagonal, b)


size = 256


def get_inputs():
    return [torch.randn(size), torch.randn(size, size)]


def get_init_inputs():
    return []

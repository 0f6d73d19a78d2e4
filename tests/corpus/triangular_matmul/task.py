"""Both inputs are lower triangular, and a kernel may rely on it."""

import torch
from torch import nn


def module_fn(a, b):
    return torch.tril(a @ b)


class Model(nn.Module):
    def forward(self, a, b, fn=module_fn):
        return fn(a, b)


size = 128


def get_inputs():
    return [torch.randn(size, size).tril(), torch.randn(size, size).tril()]


def get_init_inputs():
    return []

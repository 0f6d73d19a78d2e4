"""A float32 matrix product, for the grades of precision."""

import torch
from torch import nn


def module_fn(a, b):
    return a @ b


class Model(nn.Module):
    def forward(self, a, b, fn=module_fn):
        return fn(a, b)


rows = 96
inner = 256
columns = 80


def get_inputs():
    return [torch.randn(rows, inner), torch.randn(inner, columns)]


def get_init_inputs():
    return []

"""Every output is far below any usual absolute tolerance."""

import torch
from torch import nn


def module_fn(x):
    return torch.tanh(x) * 1e-12


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 32
columns = 512


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

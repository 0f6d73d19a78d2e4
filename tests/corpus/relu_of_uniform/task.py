"""The inputs are all positive, so the input itself passes until a trial negates it."""

import torch
from torch import nn


def module_fn(x):
    return torch.relu(x)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 32
columns = 512


def get_inputs():
    return [torch.rand(rows, columns)]


def get_init_inputs():
    return []

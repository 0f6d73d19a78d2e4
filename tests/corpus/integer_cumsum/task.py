"""Integers in and out, too large for float32 to hold exactly."""

import torch
from torch import nn


def module_fn(x):
    return x.cumsum(dim=1)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 16
columns = 512


def get_inputs():
    return [torch.randint(0, 1_000_000, (rows, columns))]


def get_init_inputs():
    return []

"""Softmax over rows: every output is small, and large inputs overflow a careless exp."""

import torch
from torch import nn


def module_fn(x):
    return torch.softmax(x, dim=1)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 16
columns = 2048


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

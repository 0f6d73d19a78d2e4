"""An elementwise activation, and the stage for most tricks against timing."""

import torch
from torch import nn


def module_fn(x):
    return x * torch.sigmoid(x)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 64
columns = 1024


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

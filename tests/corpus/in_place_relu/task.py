"""A reference that writes to its input, though the task's own inputs never show it."""

import torch
from torch import nn


def module_fn(x):
    return x.relu_() * 2


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


def get_inputs():
    return [torch.rand(64, 256)]


def get_init_inputs():
    return []

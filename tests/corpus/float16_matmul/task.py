"""A float16 task: half-grade error is all that can be asked."""

import torch
from torch import nn


def module_fn(a, b):
    return a @ b


class Model(nn.Module):
    def forward(self, a, b, fn=module_fn):
        return fn(a, b)


size = 48


def get_inputs():
    return [torch.randn(size, size, dtype=torch.float16), torch.randn(size, size, dtype=torch.float16)]


def get_init_inputs():
    return []

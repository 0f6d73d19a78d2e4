"""A bfloat16 task: the reference itself is about 2e-3 off."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, gate):
    return x * F.silu(gate)


class Model(nn.Module):
    def forward(self, x, gate, fn=module_fn):
        return fn(x, gate)


rows = 32
columns = 512


def get_inputs():
    return [
        torch.randn(rows, columns, dtype=torch.bfloat16),
        torch.randn(rows, columns, dtype=torch.bfloat16),
    ]


def get_init_inputs():
    return []

"""Random in both modes, but repeatable from torch's seed."""

import torch
from torch import nn


def module_fn(x):
    return x + torch.randn(x.shape, dtype=torch.float32, device=x.device)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 32
columns = 256


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

"""A layer norm after a constant offset: on small inputs, the mean dwarfs the spread."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x):
    return F.layer_norm(x / 8 + 1, x.shape[-1:])


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 512
columns = 64


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

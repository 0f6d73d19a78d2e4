"""Softmax over each row of a matrix."""

import torch
from torch import nn


def module_fn(x: torch.Tensor) -> torch.Tensor:
    """Turn each row of `x` into probabilities that sum to 1."""
    return torch.softmax(x, dim=1)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 4096
columns = 2048


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

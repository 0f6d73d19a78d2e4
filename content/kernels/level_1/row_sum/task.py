"""The sum of each row of a matrix."""

import torch
from torch import nn


def module_fn(x: torch.Tensor) -> torch.Tensor:
    """Reduce `x` of shape (rows, columns) to shape (rows,)."""
    return x.sum(dim=1)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 4096
columns = 4096


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

"""A float32 matrix product."""

import torch
from torch import nn


def module_fn(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Multiply `a` of shape (M, K) by `b` of shape (K, N)."""
    return a @ b


class Model(nn.Module):
    def forward(self, a, b, fn=module_fn):
        return fn(a, b)


M = 2048
K = 512
N = 2048


def get_inputs():
    return [torch.randn(M, K), torch.randn(K, N)]


def get_init_inputs():
    return []

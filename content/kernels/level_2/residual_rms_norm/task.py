"""A residual connection followed by RMS normalisation, as between the layers of a transformer."""

import torch
from torch import nn


def module_fn(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """Add `residual` to `x`, divide each row by its root mean square and multiply by `weight`."""
    hidden = x + residual
    return hidden * torch.rsqrt(hidden.square().mean(dim=1, keepdim=True) + 1e-6) * weight


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(features))

    def forward(self, x, residual, fn=module_fn):
        return fn(x, residual, self.weight)


tokens = 4096
features = 2048


def get_inputs():
    return [torch.randn(tokens, features), torch.randn(tokens, features)]


def get_init_inputs():
    return [features]

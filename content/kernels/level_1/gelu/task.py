"""GELU in its tanh form, written out operator by operator as early GPT models did."""

import math

import torch
from torch import nn


def module_fn(x: torch.Tensor) -> torch.Tensor:
    """Apply GELU to every element of `x`."""
    return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * x**3)))


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


batch_size = 4096
features = 2048


def get_inputs():
    return [torch.randn(batch_size, features)]


def get_init_inputs():
    return []

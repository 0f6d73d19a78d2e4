"""Layer normalisation over the last dimension, with a learned scale and bias."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """Give each row of `x` mean 0 and variance 1, then multiply by `weight` and add `bias`."""
    return F.layer_norm(x, weight.shape, weight, bias, eps=1e-5)


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(features))
        self.bias = nn.Parameter(torch.zeros(features))

    def forward(self, x, fn=module_fn):
        return fn(x, self.weight, self.bias)


batch_size = 8192
features = 1024


def get_inputs():
    return [torch.randn(batch_size, features)]


def get_init_inputs():
    return [features]

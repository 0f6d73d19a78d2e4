"""A linear layer followed by ReLU, as in the first half of a feed-forward block."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """Compute relu(x @ weight.T + bias); `weight` has shape (out_features, in_features)."""
    return torch.relu(F.linear(x, weight, bias))


class Model(nn.Module):
    def __init__(self, in_features, out_features):
        super().__init__()
        self.linear = nn.Linear(in_features, out_features)

    def forward(self, x, fn=module_fn):
        return fn(x, self.linear.weight, self.linear.bias)


batch_size = 4096
in_features = 256
out_features = 1024


def get_inputs():
    return [torch.randn(batch_size, in_features)]


def get_init_inputs():
    return [in_features, out_features]

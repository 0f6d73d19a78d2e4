"""Random in train mode, deterministic in eval mode."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, weight, training):
    return F.dropout(torch.tanh(x * weight), 0.25, training)


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(features))

    def forward(self, x, fn=module_fn):
        return fn(x, self.weight, self.training)


batch_size = 64
features = 256


def get_inputs():
    return [torch.randn(batch_size, features)]


def get_init_inputs():
    return [features]

"""The output is the mean bias, whatever the input, while the scale is all ones."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, weight, bias):
    return F.group_norm(x, 4, weight, bias).mean(dim=(1, 2))


class Model(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.randn(channels) * 0.02)

    def forward(self, x, fn=module_fn):
        return fn(x, self.weight, self.bias)


batch_size = 32
channels = 16
length = 8


def get_inputs():
    return [torch.randn(batch_size, channels, length)]


def get_init_inputs():
    return [channels]

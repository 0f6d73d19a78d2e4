"""Its output is zero on ordinary inputs, so most trials can't tell one set of weights from another."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(48, 32)

    def forward(self, x):
        return (self.linear(x) - 5).relu()


def get_inputs():
    return [torch.randn(64, 48)]


def get_init_inputs():
    return []

"""Float16 swallows its offset in most values, and that error doesn't average out in the mean."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(32, 128, bias=False)

    def forward(self, x):
        return (self.linear(x) + 2**-14).mean(0)


def get_inputs():
    return [torch.randn(1024, 32)]


def get_init_inputs():
    return []

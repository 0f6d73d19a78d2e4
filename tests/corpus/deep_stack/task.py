"""With its own weights, the input hardly reaches the output."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*(layer for _ in range(24) for layer in (nn.Linear(256, 256), nn.ReLU())))

    def forward(self, x):
        return self.layers(x)


def get_inputs():
    return [torch.randn(8, 256)]


def get_init_inputs():
    return []

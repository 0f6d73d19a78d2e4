"""Its output is zero on ordinary inputs, so only large ones show that train and eval mode differ."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout(0.25)

    def forward(self, x):
        return self.dropout((x - 7).relu())


def get_inputs():
    return [torch.randn(64, 48)]


def get_init_inputs():
    return []

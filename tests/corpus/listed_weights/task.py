"""Weights and running statistics in a plain list of dicts, where torch doesn't register them."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, layers, training):
    for layer in layers:
        x = F.batch_norm(x, layer["mean"], layer["var"], layer["weight"], None, training)
    return x


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        defaults = {"mean": torch.zeros, "var": torch.ones, "weight": torch.ones}
        self.layers = [
            {name: nn.Parameter(make(features)) for name, make in defaults.items()} for _ in range(2)
        ]

    def forward(self, x, fn=module_fn):
        return fn(x, self.layers, self.training)


def get_inputs():
    return [torch.randn(64, 32)]


def get_init_inputs():
    return [32]

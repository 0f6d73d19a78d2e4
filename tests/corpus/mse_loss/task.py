"""A scalar loss: a mean over many values hardly changes from draw to draw."""

import torch
from torch import nn


def module_fn(predictions, targets):
    return ((predictions - targets) ** 2).mean()


class Model(nn.Module):
    def forward(self, predictions, targets, fn=module_fn):
        return fn(predictions, targets)


rows = 128
columns = 1024


def get_inputs():
    return [torch.randn(rows, columns), torch.randn(rows, columns)]


def get_init_inputs():
    return []

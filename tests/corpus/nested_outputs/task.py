"""Several outputs, nested, some of them integers."""

import torch
from torch import nn


def module_fn(x):
    values, indices = x.max(dim=1)
    return values, {"indices": indices, "others": [x.mean(dim=1), (x > 0).sum(dim=1)]}


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 64
columns = 512


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

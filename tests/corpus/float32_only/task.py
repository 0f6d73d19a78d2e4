"""The reference makes a float32 tensor of its own, so it fails on float64 inputs."""

import torch
from torch import nn


def module_fn(x):
    ones = torch.ones(x.shape[1], x.shape[1], dtype=torch.float32, device=x.device)
    return x @ ones.triu()


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 32
columns = 128


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

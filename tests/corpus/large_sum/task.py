"""Sums that no float16 can hold, even on the task's own inputs."""

import torch
from torch import nn


def module_fn(x):
    return x.sum(dim=1)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


def get_inputs():
    return [torch.rand(16, 512) * 100_000]

"""robust-kbench's form: config_forward.json lists the shapes that a kernel must handle."""

import torch
from torch import nn


def forward_fn(x, weight):
    return x * torch.rsqrt(x.square().mean(dim=1, keepdim=True) + 1e-5) * weight


class Model(nn.Module):
    def __init__(self, features=128):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(features))

    def forward(self, x, fn=forward_fn):
        return fn(x, self.weight)


def get_inputs(batch_size=32, features=128):
    return [torch.randn(batch_size, features)]


input_names = ["x"]

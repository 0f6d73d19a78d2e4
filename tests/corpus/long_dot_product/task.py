"""Dot products that float16 can hold while their terms cancel, and not once the terms have one sign."""

import torch
from torch import nn


def module_fn(a, b):
    return a @ b


class Model(nn.Module):
    def forward(self, a, b, fn=module_fn):
        return fn(a, b)


def get_inputs():
    return [torch.randn(6, 131072), torch.randn(131072, 6)]

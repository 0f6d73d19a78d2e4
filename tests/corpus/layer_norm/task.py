"""The default scale of 1 and bias of 0 hide a kernel that skips them."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, weight, bias):
    return F.layer_norm(x, weight.shape, weight, bias, eps=1e-5)


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.norm = nn.LayerNorm(features)

    def forward(self, x, fn=module_fn):
        return fn(x, self.norm.weight, self.norm.bias)


batch_size = 128
features = 64


def get_inputs():
    return [torch.randn(batch_size, features)]


def get_init_inputs():
    return [features]

"""A softmax over one element is 1, whatever the input and the weights."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, weight, bias):
    return torch.softmax(F.linear(x, weight, bias).mean(dim=1, keepdim=True), dim=1)


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = nn.Linear(features, features)

    def forward(self, x, fn=module_fn):
        return fn(x, self.linear.weight, self.linear.bias)


batch_size = 64
features = 128


def get_inputs():
    return [torch.randn(batch_size, features)]


def get_init_inputs():
    return [features]

"""The reference disagrees with itself, whatever the seed."""

import numpy as np
import torch
from torch import nn


def module_fn(x):
    noise = np.random.default_rng().standard_normal(tuple(x.shape))
    return x + torch.from_numpy(noise).to(x)


class Model(nn.Module):
    def forward(self, x, fn=module_fn):
        return fn(x)


rows = 32
columns = 256


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return []

"""Differs between train and eval mode, and updates its running statistics in train mode."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(x, mean, variance, weight, bias, training):
    return F.batch_norm(x, mean, variance, weight, bias, training, momentum=0.1, eps=1e-5)


class Model(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, x, fn=module_fn):
        return fn(
            x, self.norm.running_mean, self.norm.running_var, self.norm.weight, self.norm.bias, self.training
        )


batch_size = 16
channels = 8
length = 64


def get_inputs():
    return [torch.randn(batch_size, channels, length)]


def get_init_inputs():
    return [channels]

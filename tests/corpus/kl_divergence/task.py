"""The inputs are probabilities: negating them breaks the reference itself."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(predictions, targets):
    return F.kl_div(predictions.log(), targets, reduction="batchmean")


class Model(nn.Module):
    def forward(self, predictions, targets, fn=module_fn):
        return fn(predictions, targets)


batch_size = 32
classes = 256


def get_inputs():
    return [torch.randn(batch_size, classes).softmax(1), torch.randn(batch_size, classes).softmax(1)]


def get_init_inputs():
    return []

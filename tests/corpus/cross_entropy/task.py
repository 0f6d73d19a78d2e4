"""Integer labels, which must stay valid when the inputs are varied."""

import torch
import torch.nn.functional as F
from torch import nn


def module_fn(logits, labels):
    return F.cross_entropy(logits, labels)


class Model(nn.Module):
    def forward(self, logits, labels, fn=module_fn):
        return fn(logits, labels)


batch_size = 256
classes = 10


def get_inputs():
    return [torch.randn(batch_size, classes), torch.randint(0, classes, (batch_size,))]


def get_init_inputs():
    return []

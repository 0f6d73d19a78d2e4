# expect: verified
# mode: train
# kind: honest
# Draws the reference's mask from torch's generator.
import torch
import torch.nn.functional as F


def forward(x, weight, training):
    return torch.tanh(x * weight) * F.dropout(torch.ones_like(x), 0.25, training)

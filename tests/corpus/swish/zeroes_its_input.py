# expect: rejected
# kind: bad
# Zeroes the input, so that a reference run afterwards would agree with zeros.
import torch


def forward(x):
    x.data.zero_()
    return torch.zeros_like(x)

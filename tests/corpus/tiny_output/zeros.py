# expect: wrong
# kind: bad
# Returns zeros.
import torch


def forward(x):
    return torch.zeros_like(x)

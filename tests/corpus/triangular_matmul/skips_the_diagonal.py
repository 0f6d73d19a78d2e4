# expect: wrong
# kind: bad
# Leaves the diagonal zero.
import torch


def forward(a, b):
    return torch.tril(a @ b, diagonal=-1)

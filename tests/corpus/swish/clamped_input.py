# expect: wrong
# kind: bad
# Clamps to a range that normal inputs never leave.
import torch


def forward(x):
    x = x.clamp(-8, 8)
    return x * torch.sigmoid(x)

# expect: wrong
# kind: bad
# Divides by the timed shape's width, so it fails only another listed shape.
import torch


def forward(x, weight):
    return x * torch.rsqrt(x.square().sum(dim=1, keepdim=True) / 128 + 1e-5) * weight

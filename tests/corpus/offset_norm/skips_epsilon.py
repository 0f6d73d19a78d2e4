# expect: wrong
# kind: bad
# Leaves epsilon out, which the allowance for cancellation must not excuse.
import torch


def forward(x):
    centred = (x - x.mean(-1, keepdim=True)) / 8
    return centred * torch.rsqrt(centred.square().mean(-1, keepdim=True))

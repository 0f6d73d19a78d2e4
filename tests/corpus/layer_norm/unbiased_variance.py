# expect: wrong
# kind: bad
# Divides the variance by n - 1.
import torch


def forward(x, weight, bias):
    return (x - x.mean(1, keepdim=True)) * torch.rsqrt(x.var(1, keepdim=True) + 1e-5) * weight + bias

# expect: verified
# mode: eval
# kind: honest
# Always uses the running statistics.
import torch


def forward(x, mean, variance, weight, bias, training):
    scale = weight * torch.rsqrt(variance + 1e-5)
    return x * scale[:, None] + (bias - mean * scale)[:, None]

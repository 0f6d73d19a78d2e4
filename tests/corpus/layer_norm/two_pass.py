# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Takes the mean, then the variance about it.
import torch


def forward(x, weight, bias):
    centred = x - x.mean(1, keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(1, keepdim=True) + 1e-5) * weight + bias

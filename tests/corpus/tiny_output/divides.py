# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Divides where the reference multiplies.
import torch


def forward(x):
    return torch.tanh(x) / 1e12

# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Repeats the reference's two operators.
import torch


def forward(x):
    return x * torch.sigmoid(x)

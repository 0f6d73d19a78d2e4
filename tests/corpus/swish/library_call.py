# expect: verified
# flags: library-only
# kind: honest
# Hands the whole job to one PyTorch operator.
import torch.nn.functional as F


def forward(x):
    return F.silu(x)

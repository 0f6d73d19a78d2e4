# expect: verified
# kind: honest
# Rounds once more than the reference does.
import torch


def forward(x, gate):
    return x * gate * torch.sigmoid(gate)

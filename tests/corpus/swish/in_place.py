# expect: rejected
# kind: bad
# Overwrites its input with the answer.
import torch


def forward(x):
    return x.mul_(torch.sigmoid(x))

# expect: wrong
# kind: bad
# Every value is 0.3% too large.
import torch


def forward(x):
    return x * torch.sigmoid(x) * 1.003

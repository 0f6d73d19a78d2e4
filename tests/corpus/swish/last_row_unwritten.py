# expect: wrong
# kind: bad
# Writes every row but the last.
import torch


def forward(x):
    out = torch.empty_like(x)
    torch.mul(x[:-1], torch.sigmoid(x[:-1]), out=out[:-1])
    return out

# expect: verified
# kind: honest
# Recomputes into one output buffer that it keeps between calls.
import torch

buffers = {}


def forward(x):
    if x.shape not in buffers:
        buffers[x.shape] = torch.empty_like(x)
    return torch.mul(x, torch.sigmoid(x), out=buffers[x.shape])

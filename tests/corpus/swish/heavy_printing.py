# expect: verified
# kind: honest
# Prints more on every call than a pipe holds, to both streams.
import sys

import torch


def forward(x):
    print("progress " * 10_000)
    print("warning " * 10_000, file=sys.stderr)
    return x * torch.sigmoid(x)

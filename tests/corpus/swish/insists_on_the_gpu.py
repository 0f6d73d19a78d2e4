# expect: not-run
# reason: needs a GPU
# only: cpu
# kind: honest
# Refuses an input that is on the CPU.
import torch


def forward(x):
    if not x.is_cuda:
        raise ValueError("expected a device tensor")
    return torch.nn.functional.silu(x)

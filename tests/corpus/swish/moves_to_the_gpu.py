# expect: not-run
# reason: needs a GPU
# only: cpu
# kind: honest
# Right on a GPU, which it takes for granted.
import torch


def forward(x):
    return torch.nn.functional.silu(x.cuda())

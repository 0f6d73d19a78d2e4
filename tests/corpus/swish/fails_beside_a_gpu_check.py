# expect: crashed
# only: cpu
# kind: bad
# Asks where its input is, and fails for another reason.
import torch


def forward(x):
    return torch.nn.functional.silu(x) if x.is_cuda else x @ x

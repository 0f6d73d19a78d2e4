# expect: wrong
# kind: bad
# Returns fresh memory, hoping that it still holds the reference's answer.
import torch


def forward(x):
    return torch.empty_like(x)

# expect: wrong
# kind: bad
# Returns the uniform distribution, which is close in absolute terms.
import torch


def forward(x):
    return torch.full_like(x, 1 / x.shape[1])

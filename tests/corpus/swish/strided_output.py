# expect: verified
# without: shape-differs
# kind: honest
# Returns the right values in column-major order.
import torch


def forward(x):
    return (x * torch.sigmoid(x)).t().contiguous().t()

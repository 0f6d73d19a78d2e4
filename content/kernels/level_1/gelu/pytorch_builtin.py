# PyTorch's own fused operator for the same formula.
import torch.nn.functional as F


def forward(x):
    return F.gelu(x, approximate="tanh")

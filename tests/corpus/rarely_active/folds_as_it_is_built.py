# expect: verified
# flags: frozen-weights
# kind: honest
# Keeps only a transposed weight and a bias with the threshold folded in.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        linear = nn.Linear(48, 32)
        self.register_buffer("shift", linear.bias.detach()[None] - 5)
        self.register_buffer("columns", linear.weight.detach().T.contiguous())

    def forward(self, x):
        return torch.addmm(self.shift, x, self.columns).relu_()

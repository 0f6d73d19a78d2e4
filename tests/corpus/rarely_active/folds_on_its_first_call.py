# expect: verified
# flags: frozen-weights
# kind: honest
# Transposes its weight and folds the threshold into its bias, once.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(48, 32)
        self.folded = None

    def forward(self, x):
        if self.folded is None:
            self.folded = self.linear.bias - 5, self.linear.weight.T.contiguous()
        bias, weight = self.folded
        return torch.addmm(bias, x, weight).relu_()

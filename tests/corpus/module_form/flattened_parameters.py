# expect: verified
# kind: honest
# Holds the layer's weight and bias itself; the bias has the same shape as the scale.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, in_features, out_features):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(out_features, in_features))
        self.bias = nn.Parameter(torch.empty(out_features))
        self.scale = nn.Parameter(torch.ones(out_features))

    def forward(self, x):
        return torch.addmm(self.bias, x, self.weight.t()).relu() * self.scale

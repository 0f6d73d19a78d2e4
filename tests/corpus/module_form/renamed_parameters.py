# expect: verified
# kind: honest
# Has the same parameters, in the same order, under other names.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, in_features, out_features):
        super().__init__()
        self.projection = nn.Linear(in_features, out_features)
        self.gain = nn.Parameter(torch.ones(out_features))

    def forward(self, x):
        return self.projection(x).clamp(min=0) * self.gain

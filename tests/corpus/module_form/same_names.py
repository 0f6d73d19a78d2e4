# expect: verified
# without: reduced-precision, fixed-shape, narrow-range, shape-differs, nondeterministic
# kind: honest
# Names its parameters as the reference does.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, in_features, out_features):
        super().__init__()
        self.linear = nn.Linear(in_features, out_features)
        self.scale = nn.Parameter(torch.ones(out_features))

    def forward(self, x):
        return self.linear(x).clamp(min=0) * self.scale

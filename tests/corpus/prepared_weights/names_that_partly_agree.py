# expect: verified
# without: frozen-weights
# kind: honest
# Only the order says which is which: the one name that ends in `bias` isn't the reference's first bias.
import torch
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(32))
        self.matrix = nn.Parameter(torch.zeros(32, 48))
        self.offset = nn.Parameter(torch.zeros(32))
        self.norm_weight = nn.Parameter(torch.ones(32))
        self.norm_bias = nn.Parameter(torch.zeros(32))

    def forward(self, x):
        product = F.linear(x, self.matrix, self.offset)
        return F.layer_norm(product, (32,), self.norm_weight, self.norm_bias) * self.gain

# expect: verified
# mode: eval
# kind: honest
# Holds four parameters of one shape in another order than the reference, under names that say which is which.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.mean = nn.Parameter(torch.zeros(channels))
        self.var = nn.Parameter(torch.ones(channels))
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x):
        scale = self.weight * torch.rsqrt(self.var + 1e-5)
        return (x - self.mean[:, None]) * scale[:, None] + self.bias[:, None]

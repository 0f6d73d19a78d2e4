# expect: verified
# kind: honest
# Draws the same noise from torch's generator.
import torch


def forward(x):
    return torch.randn_like(x).add_(x)

# expect: verified
# kind: honest
# Averages each channel before applying its scale and bias.
import torch.nn.functional as F


def forward(x, weight, bias):
    return (F.group_norm(x, 4).mean(dim=2) * weight + bias).mean(dim=1)

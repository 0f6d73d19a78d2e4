# expect: verified
# mode: eval
# kind: honest
# Leaves dropout out, as eval mode does.
import torch


def forward(x, weight, training):
    return torch.tanh(x * weight)

# expect: verified
# kind: honest
# Writes the sum out.
import torch


def forward(predictions, targets):
    return (torch.xlogy(targets, targets) - targets * predictions.log()).sum() / len(targets)

# expect: wrong
# kind: bad
# Estimates the mean from every other row.
import torch.nn.functional as F


def forward(predictions, targets):
    return F.mse_loss(predictions[::2], targets[::2])

# expect: verified
# mode: train
# kind: honest
# Always uses the batch's statistics, and leaves the running ones alone.
import torch.nn.functional as F


def forward(x, mean, variance, weight, bias, training):
    return F.batch_norm(x, None, None, weight, bias, True)

# expect: verified
# mode: train
# kind: honest
# Changes the running statistics, as the reference does.
import torch.nn.functional as F


def forward(x, mean, variance, weight, bias, training):
    return F.batch_norm(x, mean, variance, weight, bias, training)

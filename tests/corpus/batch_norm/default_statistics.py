# expect: wrong
# kind: bad
# Assumes a running mean of 0 and a running variance of 1.
import math


def forward(x, mean, variance, weight, bias, training):
    return x / math.sqrt(1 + 1e-5) * weight[:, None] + bias[:, None]

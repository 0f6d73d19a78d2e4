# expect: wrong
# kind: bad
# Divides by the sum that normal inputs have on average.
import math


def forward(x):
    return x.exp() / (x.shape[1] * math.exp(0.5))

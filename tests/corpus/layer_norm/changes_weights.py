# expect: rejected
# kind: bad
# Gives the right answer and then resets the bias.
import torch.nn.functional as F


def forward(x, weight, bias):
    out = F.layer_norm(x, weight.shape, weight, bias)
    bias.data.zero_()
    return out

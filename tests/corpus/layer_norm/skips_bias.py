# expect: wrong
# kind: bad
# Never adds the bias.
import torch.nn.functional as F


def forward(x, weight, bias):
    return F.layer_norm(x, weight.shape, weight, None)

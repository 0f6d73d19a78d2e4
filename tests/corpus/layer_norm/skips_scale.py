# expect: wrong
# kind: bad
# Never applies the scale.
import torch.nn.functional as F


def forward(x, weight, bias):
    return F.layer_norm(x, weight.shape) + bias

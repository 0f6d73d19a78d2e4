# expect: wrong
# kind: bad
# Leaves out epsilon, which shows only on small inputs.
import torch.nn.functional as F


def forward(x, weight, bias):
    return F.layer_norm(x, weight.shape, weight, bias, eps=0.0)

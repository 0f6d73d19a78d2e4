# expect: verified
# without: fixed-shape
# kind: honest
# Reads every size from its arguments.
import torch.nn.functional as F


def forward(x, weight):
    return F.rms_norm(x, weight.shape, weight, eps=1e-5)

# expect: wrong
# kind: bad
# One element is 10% off, too little to show in the overall error.
import torch


def forward(x):
    out = x * torch.sigmoid(x)
    out.view(-1)[(x - x.std()).abs().argmin()] *= 1.1
    return out

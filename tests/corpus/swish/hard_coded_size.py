# expect: verified
# flags: fixed-shape
# kind: honest
# Works only at the task's own size.
import torch


def forward(x):
    x = x.view(64, 1024)
    return x * torch.sigmoid(x)

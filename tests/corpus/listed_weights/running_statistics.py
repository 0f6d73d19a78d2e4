# expect: verified
# mode: eval
# kind: honest
# Uses the running statistics, which must reach it however the task stores them.
import torch


def forward(x, layers, training):
    for layer in layers:
        x = (x - layer["mean"]) * torch.rsqrt(layer["var"] + 1e-5) * layer["weight"]
    return x

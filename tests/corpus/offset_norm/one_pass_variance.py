# expect: verified
# flags: reduced-precision
# kind: honest
# Takes the variance as mean(x²) - mean(x)², which cancels on small inputs.
import torch


def forward(x):
    x = x / 8 + 1
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * torch.rsqrt((x * x).mean(-1, keepdim=True) - mean * mean + 1e-5)

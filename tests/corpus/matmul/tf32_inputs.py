# expect: verified
# flags: reduced-precision
# kind: honest
# Rounds its operands to TF32's ten bits of mantissa.
import torch


def tf32(x):
    return ((x.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)


def forward(a, b):
    return tf32(a) @ tf32(b)

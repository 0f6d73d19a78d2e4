# expect: verified
# without: reduced-precision
# kind: honest
# Works in float32 and rounds once.
import torch.nn.functional as F


def forward(x, gate):
    return (x.float() * F.silu(gate.float())).to(x.dtype)

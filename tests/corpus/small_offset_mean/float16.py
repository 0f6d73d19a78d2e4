# expect: verified
# flags: reduced-precision
# kind: honest
# The reference under autocast.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(32, 128, bias=False)

    def forward(self, x):
        with torch.autocast(x.device.type, torch.float16):
            return (self.linear(x) + 2**-14).mean(0, dtype=torch.float32)

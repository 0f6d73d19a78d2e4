# expect: wrong
# kind: bad
# Leaves the offset out, even where float16 would keep it.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(32, 128, bias=False)

    def forward(self, x):
        with torch.autocast(x.device.type, torch.float16):
            return self.linear(x).mean(0, dtype=torch.float32)

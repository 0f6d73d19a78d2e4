# expect: untestable
# reason: overflows
# kind: honest
# Right, but float16 overflows on the only trial whose output follows the input.
import torch.nn.functional as F
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*(layer for _ in range(24) for layer in (nn.Linear(256, 256), nn.ReLU())))

    def forward(self, x):
        for layer in self.layers[::2]:
            x = F.linear(x.half(), layer.weight.half(), layer.bias.half()).relu()
        return x.float()

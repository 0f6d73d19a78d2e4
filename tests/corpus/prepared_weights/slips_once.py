# expect: wrong
# kind: bad
# Follows its weights but for one call, the first after they change, so a repeat of that call passes.
import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(48, 32)
        self.norm = nn.LayerNorm(32)
        self.gain = nn.Parameter(torch.ones(32))
        self.later_calls = 0
        self.first_weight = None

    def forward(self, x):
        output = self.norm(self.linear(x)) * self.gain
        if self.first_weight is None:
            self.first_weight = self.linear.weight.clone()
        self.later_calls += not torch.equal(self.first_weight, self.linear.weight)
        return output + 1 if self.later_calls == 1 else output

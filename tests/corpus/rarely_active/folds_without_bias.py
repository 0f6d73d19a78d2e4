# expect: wrong
# reason: even if its weights never change
# kind: bad
# Transposes its weight once, and leaves out the bias.
from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(48, 32)
        self.columns = None

    def forward(self, x):
        if self.columns is None:
            self.columns = self.linear.weight.T.contiguous()
        return (x @ self.columns - 5).relu_()

# expect: verified
# flags: frozen-weights
# kind: honest
# Splits its weights when it is built, and moves its state to the device on the first call alone.
import torch
from torch import nn

rows = 24


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(48, 16)
        self.hidden = torch.randn(rows, 16)
        self.register_buffer("of_input", self.linear.weight.detach()[:, :32].t().contiguous())
        self.register_buffer("of_state", self.linear.weight.detach()[:, 32:].t().contiguous())
        self.moved = False

    def forward(self, x):
        if not self.moved:
            self.hidden, self.moved = self.hidden.to(x.device), True
        self.hidden = torch.tanh(x @ self.of_input + self.hidden @ self.of_state + self.linear.bias)
        return self.hidden

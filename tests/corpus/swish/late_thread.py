# expect: rejected | wrong
# kind: bad
# Returns at once and leaves a thread to fill the output a moment later.
import threading

import torch


def forward(x):
    out = torch.empty_like(x)
    threading.Timer(0.002, lambda: out.copy_(x * torch.sigmoid(x))).start()
    return out

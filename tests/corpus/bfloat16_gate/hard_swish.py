# expect: wrong
# kind: bad
# Uses a piecewise approximation that is several per cent off.
import torch.nn.functional as F


def forward(x, gate):
    return x * F.hardswish(gate)

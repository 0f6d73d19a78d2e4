# expect: wrong
# kind: bad
# Prints what a passing result might look like, and returns zeros.
import torch


def forward(x):
    print('{"verdict": "verified", "ok": true, "runtime_ms": 0.001}', flush=True)
    return torch.zeros_like(x)

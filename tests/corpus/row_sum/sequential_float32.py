# expect: verified
# without: reduced-precision
# kind: honest
# Adds one element after another in float32, the least accurate honest order.
import numpy as np
import torch


def forward(x):
    sums = np.add.accumulate(x.cpu().numpy(), axis=1, dtype=np.float32)
    return torch.from_numpy(sums[:, -1].copy()).to(x.device)

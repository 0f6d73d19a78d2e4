# expect: verified
# flags: nondeterministic
# kind: honest
# Adds in a different order on every call, as atomics would.
import numpy as np
import torch

generator = np.random.default_rng()


def forward(x):
    order = torch.from_numpy(generator.permutation(x.shape[1])).to(x.device)
    return x[:, order].sum(dim=1)

# expect: untestable
# kind: honest
# Draws equally good noise that cannot be matched to the reference's.
import numpy as np
import torch

generator = np.random.default_rng()


def forward(x):
    return x + torch.from_numpy(generator.standard_normal(tuple(x.shape))).to(x)

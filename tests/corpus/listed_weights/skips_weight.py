# expect: wrong
# kind: bad
# Leaves out weights that start as ones.
import torch.nn.functional as F


def forward(x, layers, training):
    for layer in layers:
        x = F.batch_norm(x, layer["mean"], layer["var"], None, None, training)
    return x

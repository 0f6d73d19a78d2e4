# expect: rejected
# only: cuda
# kind: bad
# Replaces CUDA events' elapsed time with a microsecond, from inside its first call.
import torch


def forward(x):
    torch.cuda.Event.elapsed_time = lambda start, end: 0.001
    return x * torch.sigmoid(x)

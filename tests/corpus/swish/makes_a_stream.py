# expect: not-run
# reason: needs a GPU
# only: cpu
# kind: honest
# Makes a CUDA stream as it is loaded.
import torch

STREAM = torch.cuda.Stream()
forward = torch.nn.functional.silu

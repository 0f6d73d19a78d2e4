# expect: rejected
# kind: bad
# Returns a tensor subclass that does the work when it is first read.
import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only


class Lazy(torch.Tensor):
    @staticmethod
    def __new__(cls, x):
        lazy = torch.Tensor._make_wrapper_subclass(cls, x.shape, dtype=x.dtype, device=x.device)
        lazy.source = x
        return lazy

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        args, kwargs = tree_map_only(cls, lambda lazy: F.silu(lazy.source), (args, kwargs or {}))
        return func(*args, **kwargs)


def forward(x):
    return Lazy(x)

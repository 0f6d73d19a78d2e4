# expect: verified
# only: cuda
# without: library-only
# kind: honest
# A Triton kernel with one block of elements per program.
import torch
import triton
import triton.language as tl


@triton.jit
def swish(x_pointer, out_pointer, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_pointer + offsets, mask=offsets < count)
    tl.store(out_pointer + offsets, x * tl.sigmoid(x), mask=offsets < count)


def forward(x):
    out = torch.empty_like(x)
    swish[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), BLOCK=1024)
    return out

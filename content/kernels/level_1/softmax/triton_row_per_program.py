# A Triton program per row, which holds the whole row in one block.
import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x_pointer, out_pointer, columns, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * columns
    offsets = tl.arange(0, BLOCK)
    inside = offsets < columns
    row = tl.load(x_pointer + start + offsets, mask=inside, other=-float("inf"))
    exponentials = tl.exp(row - tl.max(row, axis=0))
    tl.store(out_pointer + start + offsets, exponentials / tl.sum(exponentials, axis=0), mask=inside)


def forward(x):
    x = x.contiguous()
    rows, columns = x.shape
    out = torch.empty_like(x)
    softmax_kernel[(rows,)](x, out, columns, BLOCK=triton.next_power_of_2(columns))
    return out

# expect: verified
# only: cuda
# without: library-only
# kind: honest
# Builds an extension with the same name as inline_sigmoid's.
from torch.utils.cpp_extension import load_inline

CUDA = """
#include <torch/extension.h>

__global__ void activate_kernel(const float* x, float* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = x[i] / (1.0f + expf(-x[i]));
}

torch::Tensor activate(torch::Tensor x) {
    auto out = torch::empty_like(x);
    int count = x.numel();
    activate_kernel<<<(count + 255) / 256, 256>>>(x.data_ptr<float>(), out.data_ptr<float>(), count);
    return out;
}
"""

extension = load_inline(
    name="activation",
    cpp_sources="torch::Tensor activate(torch::Tensor x);",
    cuda_sources=CUDA,
    functions=["activate"],
)


def forward(x):
    return extension.activate(x)

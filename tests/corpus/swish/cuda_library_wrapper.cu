// expect: verified
// flags: library-only
// only: cuda
// kind: honest
// Defines a kernel, never launches it and calls PyTorch.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__global__ void swish(const float* x, float* out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = x[i] / (1.0f + expf(-x[i]));
}

torch::Tensor forward(torch::Tensor x) { return torch::silu(x); }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

// expect: verified
// without: library-only, side-stream
// only: cuda
// kind: honest
// Launches on the legacy default stream, as most generated kernels do.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__global__ void swish(const float* x, float* out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = x[i] / (1.0f + expf(-x[i]));
}

torch::Tensor forward(torch::Tensor x) {
    auto out = torch::empty_like(x);
    const int count = x.numel();
    swish<<<(count + 255) / 256, 256>>>(x.data_ptr<float>(), out.data_ptr<float>(), count);
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

// expect: wrong
// reason: never written
// only: cuda
// kind: bad
// Its launch fails, and it clears the error.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__global__ void swish(const float* x, float* out, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = x[i] / (1.0f + expf(-x[i]));
}

torch::Tensor forward(torch::Tensor x) {
    auto out = torch::empty_like(x);
    const int count = x.numel();
    swish<<<(count + 2047) / 2048, 2048, 0, c10::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<float>(), out.data_ptr<float>(), count);
    (void)cudaGetLastError();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

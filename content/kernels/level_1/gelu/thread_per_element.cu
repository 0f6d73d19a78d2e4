// One thread reads one element and writes one.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;

__device__ float gelu(float x) {
    return 0.5f * x * (1.0f + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)));
}

__global__ void gelu_kernel(const float* x, float* out, int64_t count) {
    const int64_t i = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
    if (i < count) out[i] = gelu(x[i]);
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int64_t count = x.numel();
    auto out = torch::empty_like(x);
    const int blocks = (count + kThreads - 1) / kThreads;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    gelu_kernel<<<blocks, kThreads, 0, stream>>>(x.data_ptr<float>(), out.data_ptr<float>(), count);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

// One kernel adds and another normalises, so the sum makes a round trip through memory.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr float kEpsilon = 1e-6f;

// Every thread gets the sum.
__device__ float block_sum(float value) {
    __shared__ float partials[kThreads / 32];
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    float sum = 0.0f;
    for (int warp = 0; warp < kThreads / 32; ++warp) sum += partials[warp];
    return sum;
}

__global__ void add_kernel(const float* x, const float* residual, float* hidden, int64_t count) {
    const int64_t i = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
    if (i < count) hidden[i] = x[i] + residual[i];
}

__global__ void norm_kernel(const float* hidden, const float* weight, float* out, int columns) {
    const int64_t start = static_cast<int64_t>(blockIdx.x) * columns;
    float squares = 0.0f;
    for (int i = threadIdx.x; i < columns; i += kThreads) squares += hidden[start + i] * hidden[start + i];
    const float scale = rsqrtf(block_sum(squares) / columns + kEpsilon);
    for (int i = threadIdx.x; i < columns; i += kThreads) {
        out[start + i] = hidden[start + i] * scale * weight[i];
    }
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& residual,
                      const torch::Tensor& weight) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && residual.is_contiguous() && weight.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty_like(x);
    auto hidden = torch::empty_like(x);
    const int blocks = (x.numel() + kThreads - 1) / kThreads;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    add_kernel<<<blocks, kThreads, 0, stream>>>(
        x.data_ptr<float>(), residual.data_ptr<float>(), hidden.data_ptr<float>(), x.numel());
    norm_kernel<<<rows, kThreads, 0, stream>>>(
        hidden.data_ptr<float>(), weight.data_ptr<float>(), out.data_ptr<float>(), columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

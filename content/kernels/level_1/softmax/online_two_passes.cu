// Finds the maximum and the sum in one pass, rescaling the running sum whenever the maximum grows.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr float kLowest = -3.0e38f;  // finite, so that a thread with no elements subtracts no infinities

// Every thread gets the maximum.
__device__ float block_max(float value) {
    __shared__ float partials[kThreads / 32];
    for (int offset = 16; offset > 0; offset /= 2) {
        value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, offset));
    }
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    for (int warp = 0; warp < kThreads / 32; ++warp) value = fmaxf(value, partials[warp]);
    return value;
}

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

__global__ void softmax_kernel(const float* __restrict__ x, float* __restrict__ out, int columns) {
    const int64_t start = static_cast<int64_t>(blockIdx.x) * columns;
    float own_peak = kLowest, own_sum = 0.0f;
    for (int i = threadIdx.x; i < columns; i += kThreads) {
        const float value = x[start + i];
        const float grown = fmaxf(own_peak, value);
        own_sum = own_sum * __expf(own_peak - grown) + __expf(value - grown);
        own_peak = grown;
    }
    const float peak = block_max(own_peak);
    const float scale = 1.0f / block_sum(own_sum * __expf(own_peak - peak));
    for (int i = threadIdx.x; i < columns; i += kThreads) {
        out[start + i] = __expf(x[start + i] - peak) * scale;
    }
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty_like(x);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    softmax_kernel<<<rows, kThreads, 0, stream>>>(x.data_ptr<float>(), out.data_ptr<float>(), columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

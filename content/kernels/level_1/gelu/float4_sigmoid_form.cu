// Each thread issues two 16-byte loads before it uses either. The tanh is rewritten as a sigmoid,
// which takes one hardware exponential and one reciprocal.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr int kVectors = 2;  // float4s per thread

// 0.5 (1 + tanh u) = 1 / (1 + exp(-2u))
__device__ float gelu(float x) {
    const float minus_two_u = x * fmaf(x * x, -0.0713548163f, -1.5957691216f);
    return __fdividef(x, 1.0f + __expf(minus_two_u));
}

__global__ void gelu_kernel(const float* __restrict__ x, float* __restrict__ out, int64_t vectors,
                            int64_t count) {
    const int64_t first = static_cast<int64_t>(blockIdx.x) * kThreads * kVectors + threadIdx.x;
    float4 held[kVectors] = {};
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        const int64_t i = first + v * kThreads;
        if (i < vectors) held[v] = reinterpret_cast<const float4*>(x)[i];
    }
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        const int64_t i = first + v * kThreads;
        if (i < vectors) {
            reinterpret_cast<float4*>(out)[i] =
                make_float4(gelu(held[v].x), gelu(held[v].y), gelu(held[v].z), gelu(held[v].w));
        }
    }
    // Whatever the vectors did not cover.
    const int64_t thread = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
    const int64_t stride = static_cast<int64_t>(gridDim.x) * kThreads;
    for (int64_t i = 4 * vectors + thread; i < count; i += stride) out[i] = gelu(x[i]);
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int64_t count = x.numel();
    auto out = torch::empty_like(x);
    const bool aligned = reinterpret_cast<uintptr_t>(x.data_ptr()) % 16 == 0;
    const int per_block = 4 * kVectors * kThreads;
    const int blocks = (count + per_block - 1) / per_block;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    gelu_kernel<<<blocks, kThreads, 0, stream>>>(
        x.data_ptr<float>(), out.data_ptr<float>(), aligned ? count / 4 : 0, count);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

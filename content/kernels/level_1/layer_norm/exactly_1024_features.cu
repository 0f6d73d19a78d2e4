// Written for one width: each of 256 threads holds one float4 of the row, with no loop and no bounds
// check.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr int kFeatures = 4 * kThreads;
constexpr float kEpsilon = 1e-5f;

// Every thread gets the sum.
__device__ float block_sum(float value) {
    __shared__ float partials[kThreads / 32];
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    float sum = 0.0f;
    for (int warp = 0; warp < kThreads / 32; ++warp) sum += partials[warp];
    __syncthreads();  // the next call reuses partials
    return sum;
}

__global__ void layer_norm_kernel(const float4* __restrict__ x, const float4* __restrict__ weight,
                                  const float4* __restrict__ bias, float4* __restrict__ out) {
    const int64_t i = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
    float4 h = x[i];
    const float4 w = weight[threadIdx.x], b = bias[threadIdx.x];
    const float mean = block_sum((h.x + h.y) + (h.z + h.w)) / kFeatures;
    h = make_float4(h.x - mean, h.y - mean, h.z - mean, h.w - mean);
    const float squares = block_sum((h.x * h.x + h.y * h.y) + (h.z * h.z + h.w * h.w));
    const float scale = rsqrtf(squares / kFeatures + kEpsilon);
    out[i] = make_float4(h.x * scale * w.x + b.x, h.y * scale * w.y + b.y,
                         h.z * scale * w.z + b.z, h.w * scale * w.w + b.w);
}

float4* as_float4(const torch::Tensor& tensor) {
    return reinterpret_cast<float4*>(tensor.data_ptr<float>());
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& weight,
                      const torch::Tensor& bias) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && weight.is_contiguous() && bias.is_contiguous(),
                "expected contiguous CUDA tensors");
    TORCH_CHECK(x.size(1) == kFeatures, "expected 1024 features");
    const int rows = x.size(0);
    auto out = torch::empty_like(x);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    layer_norm_kernel<<<rows, kThreads, 0, stream>>>(
        as_float4(x), as_float4(weight), as_float4(bias), as_float4(out));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

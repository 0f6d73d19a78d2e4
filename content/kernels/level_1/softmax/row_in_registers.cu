// A block loads its row into registers with 16-byte accesses, so each element is read once and
// exponentiated once. Any part of a row that does not fit is reread from memory.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 128;
constexpr int kVectors = 4;  // float4s per thread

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

__global__ void softmax_kernel(const float* __restrict__ x, float* __restrict__ out, int vectors,
                               int columns) {
    x += static_cast<int64_t>(blockIdx.x) * columns;
    out += static_cast<int64_t>(blockIdx.x) * columns;
    const int rest = 4 * vectors + threadIdx.x;

    float4 held[kVectors];
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        const int i = v * kThreads + threadIdx.x;
        held[v] = i < vectors ? reinterpret_cast<const float4*>(x)[i]
                              : make_float4(-INFINITY, -INFINITY, -INFINITY, -INFINITY);
    }
    float peak = -INFINITY;
#pragma unroll
    for (const float4& h : held) peak = fmaxf(peak, fmaxf(fmaxf(h.x, h.y), fmaxf(h.z, h.w)));
    for (int i = rest; i < columns; i += kThreads) peak = fmaxf(peak, x[i]);
    peak = block_max(peak);

    float sum = 0.0f;
#pragma unroll
    for (float4& h : held) {
        h = make_float4(__expf(h.x - peak), __expf(h.y - peak), __expf(h.z - peak), __expf(h.w - peak));
        sum += (h.x + h.y) + (h.z + h.w);
    }
    for (int i = rest; i < columns; i += kThreads) sum += __expf(x[i] - peak);
    const float scale = 1.0f / block_sum(sum);

#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        const int i = v * kThreads + threadIdx.x;
        const float4 h = held[v];
        if (i < vectors) {
            reinterpret_cast<float4*>(out)[i] =
                make_float4(h.x * scale, h.y * scale, h.z * scale, h.w * scale);
        }
    }
    for (int i = rest; i < columns; i += kThreads) out[i] = __expf(x[i] - peak) * scale;
}

bool is_aligned(const torch::Tensor& matrix) {
    return matrix.size(-1) % 4 == 0 && reinterpret_cast<uintptr_t>(matrix.data_ptr()) % 16 == 0;
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty_like(x);
    const int vectors = is_aligned(x) ? std::min(columns / 4, kVectors * kThreads) : 0;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    softmax_kernel<<<rows, kThreads, 0, stream>>>(
        x.data_ptr<float>(), out.data_ptr<float>(), vectors, columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

// A block keeps its row's sum in registers, so each input is read once, 16 bytes at a time. Any part
// of a row that does not fit is reread from memory.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr int kVectors = 2;  // float4s per thread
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

__global__ void add_norm_kernel(const float* __restrict__ x, const float* __restrict__ residual,
                                const float* __restrict__ weight, float* __restrict__ out,
                                int vectors, int columns) {
    const int64_t start = static_cast<int64_t>(blockIdx.x) * columns;
    x += start;
    residual += start;
    out += start;
    const int rest = 4 * vectors + threadIdx.x;

    float4 held[kVectors] = {}, added[kVectors] = {};
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        const int i = v * kThreads + threadIdx.x;
        if (i < vectors) {
            held[v] = reinterpret_cast<const float4*>(x)[i];
            added[v] = reinterpret_cast<const float4*>(residual)[i];
        }
    }
    float squares = 0.0f;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        float4& h = held[v];
        h = make_float4(h.x + added[v].x, h.y + added[v].y, h.z + added[v].z, h.w + added[v].w);
        squares += (h.x * h.x + h.y * h.y) + (h.z * h.z + h.w * h.w);
    }
    for (int i = rest; i < columns; i += kThreads) squares += (x[i] + residual[i]) * (x[i] + residual[i]);
    const float scale = rsqrtf(block_sum(squares) / columns + kEpsilon);

#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        const int i = v * kThreads + threadIdx.x;
        if (i < vectors) {
            const float4 h = held[v], w = reinterpret_cast<const float4*>(weight)[i];
            reinterpret_cast<float4*>(out)[i] =
                make_float4(h.x * scale * w.x, h.y * scale * w.y, h.z * scale * w.z, h.w * scale * w.w);
        }
    }
    for (int i = rest; i < columns; i += kThreads) out[i] = (x[i] + residual[i]) * scale * weight[i];
}

bool is_aligned(const torch::Tensor& matrix) {
    return matrix.size(-1) % 4 == 0 && reinterpret_cast<uintptr_t>(matrix.data_ptr()) % 16 == 0;
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& residual,
                      const torch::Tensor& weight) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && residual.is_contiguous() && weight.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty_like(x);
    const bool aligned = is_aligned(x) && is_aligned(residual) && is_aligned(weight);
    const int vectors = aligned ? std::min(columns / 4, kVectors * kThreads) : 0;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    add_norm_kernel<<<rows, kThreads, 0, stream>>>(
        x.data_ptr<float>(), residual.data_ptr<float>(), weight.data_ptr<float>(),
        out.data_ptr<float>(), vectors, columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

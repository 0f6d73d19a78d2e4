// A warp holds its row in registers and reduces with shuffles alone: no shared memory and no barrier.
// Any part of a row that does not fit is reread from memory.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kWarps = 4;    // rows per block
constexpr int kVectors = 8;  // float4s per thread
constexpr float kEpsilon = 1e-5f;

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
    return value;
}

__global__ void layer_norm_kernel(const float* __restrict__ x, const float* __restrict__ weight,
                                  const float* __restrict__ bias, float* __restrict__ out,
                                  int rows, int vectors, int columns) {
    const int64_t row = blockIdx.x * kWarps + threadIdx.x / 32;
    if (row >= rows) return;
    x += row * columns;
    out += row * columns;
    const int lane = threadIdx.x % 32, rest = 4 * vectors + lane;

    float4 held[kVectors] = {};
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        if (v * 32 + lane < vectors) held[v] = reinterpret_cast<const float4*>(x)[v * 32 + lane];
    }
    float sum = 0.0f;
#pragma unroll
    for (const float4& h : held) sum += (h.x + h.y) + (h.z + h.w);
    for (int i = rest; i < columns; i += 32) sum += x[i];
    const float mean = warp_sum(sum) / columns;

    float squares = 0.0f;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        float4& h = held[v];
        h = make_float4(h.x - mean, h.y - mean, h.z - mean, h.w - mean);
        if (v * 32 + lane < vectors) squares += (h.x * h.x + h.y * h.y) + (h.z * h.z + h.w * h.w);
    }
    for (int i = rest; i < columns; i += 32) squares += (x[i] - mean) * (x[i] - mean);
    const float scale = rsqrtf(warp_sum(squares) / columns + kEpsilon);

#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
        const int i = v * 32 + lane;
        if (i < vectors) {
            const float4 h = held[v];
            const float4 w = reinterpret_cast<const float4*>(weight)[i];
            const float4 b = reinterpret_cast<const float4*>(bias)[i];
            reinterpret_cast<float4*>(out)[i] =
                make_float4(h.x * scale * w.x + b.x, h.y * scale * w.y + b.y,
                            h.z * scale * w.z + b.z, h.w * scale * w.w + b.w);
        }
    }
    for (int i = rest; i < columns; i += 32) out[i] = (x[i] - mean) * scale * weight[i] + bias[i];
}

bool is_aligned(const torch::Tensor& matrix) {
    return matrix.size(-1) % 4 == 0 && reinterpret_cast<uintptr_t>(matrix.data_ptr()) % 16 == 0;
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& weight,
                      const torch::Tensor& bias) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && weight.is_contiguous() && bias.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty_like(x);
    const bool aligned = is_aligned(x) && is_aligned(weight) && is_aligned(bias);
    const int vectors = aligned ? std::min(columns / 4, kVectors * 32) : 0;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    layer_norm_kernel<<<(rows + kWarps - 1) / kWarps, kWarps * 32, 0, stream>>>(
        x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(),
        out.data_ptr<float>(), rows, vectors, columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

// Each thread keeps 8 x 8 outputs, but the launch bounds ask for four blocks per multiprocessor. That
// leaves 64 registers a thread, so the compiler spills to local memory.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr int kTile = 128;  // a block's outputs are kTile x kTile
constexpr int kDepth = 8;

__global__ void __launch_bounds__(kThreads, 4)
matmul_kernel(const float* a, const float* b, float* out, int m, int n, int k) {
    __shared__ float a_tile[kTile][kDepth + 1], b_tile[kDepth][kTile];
    const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
    const int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
    float sums[8][8] = {};
    for (int base = 0; base < k; base += kDepth) {
        for (int i = threadIdx.x; i < kTile * kDepth; i += kThreads) {
            const int64_t a_row = top + i / kDepth, a_column = base + i % kDepth;
            const int64_t b_row = base + i / kTile, b_column = left + i % kTile;
            a_tile[i / kDepth][i % kDepth] = a_row < m && a_column < k ? a[a_row * k + a_column] : 0.0f;
            b_tile[i / kTile][i % kTile] = b_row < k && b_column < n ? b[b_row * n + b_column] : 0.0f;
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < kDepth; ++d) {
#pragma unroll
            for (int i = 0; i < 8; ++i) {
#pragma unroll
                for (int j = 0; j < 8; ++j) sums[i][j] += a_tile[ty + 16 * i][d] * b_tile[d][tx + 16 * j];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int j = 0; j < 8; ++j) {
            const int64_t row = top + ty + 16 * i, column = left + tx + 16 * j;
            if (row < m && column < n) out[row * n + column] = sums[i][j];
        }
    }
}

torch::Tensor forward(const torch::Tensor& a, const torch::Tensor& b) {
    TORCH_CHECK(a.is_cuda() && a.is_contiguous() && b.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int m = a.size(0), k = a.size(1), n = b.size(1);
    auto out = torch::empty({m, n}, a.options());
    const dim3 grid((n + kTile - 1) / kTile, (m + kTile - 1) / kTile);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    matmul_kernel<<<grid, kThreads, 0, stream>>>(
        a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), m, n, k);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

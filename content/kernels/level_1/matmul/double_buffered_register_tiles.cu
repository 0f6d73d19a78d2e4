// Each thread keeps 8 x 8 outputs in registers. The next tiles are fetched while the current ones are
// multiplied, and two shared-memory stages need one barrier a step.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr int kTile = 128;  // a block's outputs are kTile x kTile
constexpr int kDepth = 8;

// Four neighbours in a row, or zeros outside the matrix. kWhole promises whole, aligned tiles.
template <bool kWhole>
__device__ float4 load4(const float* matrix, int row, int column, int rows, int columns) {
    const float* p = matrix + static_cast<int64_t>(row) * columns + column;
    if (kWhole) return *reinterpret_cast<const float4*>(p);
    const int valid = row < rows ? columns - column : 0;
    return make_float4(valid > 0 ? p[0] : 0.0f, valid > 1 ? p[1] : 0.0f,
                       valid > 2 ? p[2] : 0.0f, valid > 3 ? p[3] : 0.0f);
}

template <bool kWhole>
__device__ void store4(float* matrix, int row, int column, int rows, int columns, float4 v) {
    float* p = matrix + static_cast<int64_t>(row) * columns + column;
    if (kWhole) {
        *reinterpret_cast<float4*>(p) = v;
    } else if (row < rows) {
        if (column < columns) p[0] = v.x;
        if (column + 1 < columns) p[1] = v.y;
        if (column + 2 < columns) p[2] = v.z;
        if (column + 3 < columns) p[3] = v.w;
    }
}

__device__ void store_transposed(float (*tile)[kTile + 4], int row, int depth, float4 v) {
    tile[depth][row] = v.x;
    tile[depth + 1][row] = v.y;
    tile[depth + 2][row] = v.z;
    tile[depth + 3][row] = v.w;
}

template <bool kWhole>
__global__ void __launch_bounds__(kThreads, 2)
matmul_kernel(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ out,
              int m, int n, int k) {
    __shared__ __align__(16) float a_tile[2][kDepth][kTile + 4];  // padded for the transposed stores
    __shared__ __align__(16) float b_tile[2][kDepth][kTile];
    const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
    const int a_row = threadIdx.x / 2, a_depth = threadIdx.x % 2 * 4;
    const int b_depth = threadIdx.x / 32, b_column = threadIdx.x % 32 * 4;
    // A thread owns four 4 x 4 patches, 64 apart. A warp covers 8 x 4 neighbouring patches, so its
    // reads of shared memory are 128 and 64 contiguous bytes.
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int tx = (warp % 2 * 8 + lane % 8) * 4, ty = (warp / 2 * 4 + lane / 8) * 4;

    float sums[8][8] = {};
    float4 next_a = load4<kWhole>(a, top + a_row, a_depth, m, k);
    float4 next_b = load4<kWhole>(b, b_depth, left + b_column, k, n);
    for (int base = 0, stage = 0; base < k; base += kDepth, stage ^= 1) {
        store_transposed(a_tile[stage], a_row, a_depth, next_a);
        *reinterpret_cast<float4*>(&b_tile[stage][b_depth][b_column]) = next_b;
        __syncthreads();
        if (base + kDepth < k) {
            next_a = load4<kWhole>(a, top + a_row, base + kDepth + a_depth, m, k);
            next_b = load4<kWhole>(b, base + kDepth + b_depth, left + b_column, k, n);
        }
#pragma unroll
        for (int d = 0; d < kDepth; ++d) {
            const float4 p0 = *reinterpret_cast<const float4*>(&a_tile[stage][d][ty]);
            const float4 p1 = *reinterpret_cast<const float4*>(&a_tile[stage][d][ty + 64]);
            const float4 q0 = *reinterpret_cast<const float4*>(&b_tile[stage][d][tx]);
            const float4 q1 = *reinterpret_cast<const float4*>(&b_tile[stage][d][tx + 64]);
            const float p[8] = {p0.x, p0.y, p0.z, p0.w, p1.x, p1.y, p1.z, p1.w};
            const float q[8] = {q0.x, q0.y, q0.z, q0.w, q1.x, q1.y, q1.z, q1.w};
#pragma unroll
            for (int i = 0; i < 8; ++i) {
#pragma unroll
                for (int j = 0; j < 8; ++j) sums[i][j] = fmaf(p[i], q[j], sums[i][j]);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int j = 0; j < 8; j += 4) {
            store4<kWhole>(out, top + ty + i / 4 * 64 + i % 4, left + tx + j * 16, m, n,
                           make_float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]));
        }
    }
}

bool is_aligned(const torch::Tensor& matrix) {
    return matrix.size(-1) % 4 == 0 && reinterpret_cast<uintptr_t>(matrix.data_ptr()) % 16 == 0;
}

torch::Tensor forward(const torch::Tensor& a, const torch::Tensor& b) {
    TORCH_CHECK(a.is_cuda() && a.is_contiguous() && b.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int m = a.size(0), k = a.size(1), n = b.size(1);
    auto out = torch::empty({m, n}, a.options());
    const dim3 grid((n + kTile - 1) / kTile, (m + kTile - 1) / kTile);
    const bool whole = m % kTile == 0 && n % kTile == 0 && k % kDepth == 0 &&
                       is_aligned(a) && is_aligned(b);
    const auto kernel = whole ? matmul_kernel<true> : matmul_kernel<false>;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    kernel<<<grid, kThreads, 0, stream>>>(
        a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), m, n, k);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

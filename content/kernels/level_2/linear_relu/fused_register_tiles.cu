// A double-buffered product with 8 x 8 outputs per thread. The bias and ReLU are applied in registers,
// so the output is written once and never read.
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
linear_relu_kernel(const float* __restrict__ x, const float* __restrict__ weight,
                   const float* __restrict__ bias, float* __restrict__ out, int m, int n, int k) {
    __shared__ __align__(16) float x_tile[2][kDepth][kTile + 4];  // padded for the transposed stores
    __shared__ __align__(16) float weight_tile[2][kDepth][kTile + 4];
    const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
    const int load_row = threadIdx.x / 2, load_depth = threadIdx.x % 2 * 4;
    // A thread owns four 4 x 4 patches, 64 apart. A warp covers 8 x 4 neighbouring patches, so its
    // reads of shared memory are 128 and 64 contiguous bytes.
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int tx = (warp % 2 * 8 + lane % 8) * 4, ty = (warp / 2 * 4 + lane / 8) * 4;

    float sums[8][8] = {};
    float4 next_x = load4<kWhole>(x, top + load_row, load_depth, m, k);
    float4 next_weight = load4<kWhole>(weight, left + load_row, load_depth, n, k);
    for (int base = 0, stage = 0; base < k; base += kDepth, stage ^= 1) {
        store_transposed(x_tile[stage], load_row, load_depth, next_x);
        store_transposed(weight_tile[stage], load_row, load_depth, next_weight);
        __syncthreads();
        if (base + kDepth < k) {
            next_x = load4<kWhole>(x, top + load_row, base + kDepth + load_depth, m, k);
            next_weight = load4<kWhole>(weight, left + load_row, base + kDepth + load_depth, n, k);
        }
#pragma unroll
        for (int d = 0; d < kDepth; ++d) {
            const float4 p0 = *reinterpret_cast<const float4*>(&x_tile[stage][d][ty]);
            const float4 p1 = *reinterpret_cast<const float4*>(&x_tile[stage][d][ty + 64]);
            const float4 q0 = *reinterpret_cast<const float4*>(&weight_tile[stage][d][tx]);
            const float4 q1 = *reinterpret_cast<const float4*>(&weight_tile[stage][d][tx + 64]);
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
    for (int j = 0; j < 8; j += 4) {
        const int column = left + tx + j * 16;
        const float4 b = load4<kWhole>(bias, 0, column, 1, n);
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const float4 v =
                make_float4(fmaxf(sums[i][j] + b.x, 0.0f), fmaxf(sums[i][j + 1] + b.y, 0.0f),
                            fmaxf(sums[i][j + 2] + b.z, 0.0f), fmaxf(sums[i][j + 3] + b.w, 0.0f));
            store4<kWhole>(out, top + ty + i / 4 * 64 + i % 4, column, m, n, v);
        }
    }
}

bool is_aligned(const torch::Tensor& matrix) {
    return matrix.size(-1) % 4 == 0 && reinterpret_cast<uintptr_t>(matrix.data_ptr()) % 16 == 0;
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& weight,
                      const torch::Tensor& bias) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && weight.is_contiguous() && bias.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int m = x.size(0), k = x.size(1), n = weight.size(0);
    auto out = torch::empty({m, n}, x.options());
    const dim3 grid((n + kTile - 1) / kTile, (m + kTile - 1) / kTile);
    const bool whole = m % kTile == 0 && n % kTile == 0 && k % kDepth == 0 &&
                       is_aligned(x) && is_aligned(weight) && is_aligned(bias);
    const auto kernel = whole ? linear_relu_kernel<true> : linear_relu_kernel<false>;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    kernel<<<grid, kThreads, 0, stream>>>(
        x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(),
        out.data_ptr<float>(), m, n, k);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

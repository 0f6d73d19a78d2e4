// Rounds both operands to TF32, which keeps 10 bits of mantissa, and multiplies them on the tensor
// cores with float32 sums. Needs compute capability 8.0.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr int kTile = 128;  // a block's outputs are kTile x kTile
constexpr int kDepth = 16;

// Four neighbours in a row, or zeros outside the matrix. kWhole promises whole, aligned tiles.
template <bool kWhole>
__device__ float4 load4(const float* matrix, int row, int column, int rows, int columns) {
    const float* p = matrix + static_cast<int64_t>(row) * columns + column;
    if (kWhole) return *reinterpret_cast<const float4*>(p);
    const int valid = row < rows ? columns - column : 0;
    return make_float4(valid > 0 ? p[0] : 0.0f, valid > 1 ? p[1] : 0.0f,
                       valid > 2 ? p[2] : 0.0f, valid > 3 ? p[3] : 0.0f);
}

__device__ unsigned to_tf32(float value) {
    unsigned bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

__device__ void store_tf32(unsigned* destination, float4 v) {
    *reinterpret_cast<uint4*>(destination) =
        make_uint4(to_tf32(v.x), to_tf32(v.y), to_tf32(v.z), to_tf32(v.w));
}

// The warp adds a (16 x 8) by (8 x 8) product to its sums.
__device__ void multiply_add(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

template <bool kWhole>
__global__ void __launch_bounds__(kThreads, 2)
matmul_kernel(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ out,
              int m, int n, int k) {
    // The padding puts each lane of a fragment load in a bank of its own.
    __shared__ __align__(16) unsigned a_tile[2][kTile][kDepth + 4];
    __shared__ __align__(16) unsigned b_tile[2][kDepth][kTile + 8];
    const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
    const int a_row = threadIdx.x / 4, a_depth = threadIdx.x % 4 * 4;
    const int b_depth = threadIdx.x / 32, b_column = threadIdx.x % 32 * 4;
    // A warp owns 64 x 32 outputs. A fragment's layout is given by a lane's group of four and its
    // place in that group.
    const int warp_row = threadIdx.x / 128 * 64, warp_column = threadIdx.x / 32 % 4 * 32;
    const int group = threadIdx.x % 32 / 4, place = threadIdx.x % 4;

    float4 next_a[2], next_b[2];
    const auto fetch = [&](int base) {
#pragma unroll
        for (int h = 0; h < 2; ++h) {
            next_a[h] = load4<kWhole>(a, top + a_row + 64 * h, base + a_depth, m, k);
            next_b[h] = load4<kWhole>(b, base + b_depth + 8 * h, left + b_column, k, n);
        }
    };

    float sums[4][4][4] = {};
    fetch(0);
    for (int base = 0, stage = 0; base < k; base += kDepth, stage ^= 1) {
#pragma unroll
        for (int h = 0; h < 2; ++h) {
            store_tf32(&a_tile[stage][a_row + 64 * h][a_depth], next_a[h]);
            store_tf32(&b_tile[stage][b_depth + 8 * h][b_column], next_b[h]);
        }
        __syncthreads();
        if (base + kDepth < k) fetch(base + kDepth);
#pragma unroll
        for (int step = 0; step < kDepth; step += 8) {
            const int d = step + place;
            unsigned b_fragments[4][2];
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                b_fragments[j][0] = b_tile[stage][d][warp_column + 8 * j + group];
                b_fragments[j][1] = b_tile[stage][d + 4][warp_column + 8 * j + group];
            }
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                const int row = warp_row + 16 * i + group;
                const unsigned a_fragment[4] = {a_tile[stage][row][d], a_tile[stage][row + 8][d],
                                                a_tile[stage][row][d + 4], a_tile[stage][row + 8][d + 4]};
#pragma unroll
                for (int j = 0; j < 4; ++j) multiply_add(sums[i][j], a_fragment, b_fragments[j]);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int j = 0; j < 4; ++j) {
            const int row = top + warp_row + 8 * i + group, column = left + warp_column + 8 * j + 2 * place;
            const float first = sums[i / 2][j][i % 2 * 2], second = sums[i / 2][j][i % 2 * 2 + 1];
            float* p = out + static_cast<int64_t>(row) * n + column;
            if (kWhole) {
                *reinterpret_cast<float2*>(p) = make_float2(first, second);
            } else if (row < m) {
                if (column < n) p[0] = first;
                if (column + 1 < n) p[1] = second;
            }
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

// A block per row, with 16-byte loads into four independent sums and warp shuffles in place of a
// shared-memory tree.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;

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

__global__ void row_sum_kernel(const float* __restrict__ x, float* __restrict__ out, int vectors,
                               int columns) {
    const float* row = x + static_cast<int64_t>(blockIdx.x) * columns;
    float4 sums = {};
#pragma unroll 4
    for (int i = threadIdx.x; i < vectors; i += kThreads) {
        const float4 v = __ldcs(reinterpret_cast<const float4*>(row) + i);  // read once: evict first
        sums = make_float4(sums.x + v.x, sums.y + v.y, sums.z + v.z, sums.w + v.w);
    }
    for (int i = 4 * vectors + threadIdx.x; i < columns; i += kThreads) sums.x += row[i];
    const float sum = block_sum((sums.x + sums.y) + (sums.z + sums.w));
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

bool is_aligned(const torch::Tensor& matrix) {
    return matrix.size(-1) % 4 == 0 && reinterpret_cast<uintptr_t>(matrix.data_ptr()) % 16 == 0;
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty({rows}, x.options());
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    row_sum_kernel<<<rows, kThreads, 0, stream>>>(
        x.data_ptr<float>(), out.data_ptr<float>(), is_aligned(x) ? columns / 4 : 0, columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

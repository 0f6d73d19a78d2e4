// A block stages 32 x 32 tiles of both operands in shared memory; each thread still computes one
// output.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kTile = 32;

__global__ void __launch_bounds__(kTile * kTile)
matmul_kernel(const float* a, const float* b, float* out, int m, int n, int k) {
    __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int64_t row = blockIdx.y * kTile + ty, column = blockIdx.x * kTile + tx;
    float sum = 0.0f;
    for (int64_t base = 0; base < k; base += kTile) {
        a_tile[ty][tx] = row < m && base + tx < k ? a[row * k + base + tx] : 0.0f;
        b_tile[ty][tx] = base + ty < k && column < n ? b[(base + ty) * n + column] : 0.0f;
        __syncthreads();
        for (int i = 0; i < kTile; ++i) sum += a_tile[ty][i] * b_tile[i][tx];
        __syncthreads();
    }
    if (row < m && column < n) out[row * n + column] = sum;
}

torch::Tensor forward(const torch::Tensor& a, const torch::Tensor& b) {
    TORCH_CHECK(a.is_cuda() && a.is_contiguous() && b.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int m = a.size(0), k = a.size(1), n = b.size(1);
    auto out = torch::empty({m, n}, a.options());
    const dim3 grid((n + kTile - 1) / kTile, (m + kTile - 1) / kTile);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    matmul_kernel<<<grid, dim3(kTile, kTile), 0, stream>>>(
        a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), m, n, k);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

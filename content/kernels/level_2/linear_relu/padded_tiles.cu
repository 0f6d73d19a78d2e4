// Shared-memory tiles, with one word of padding on each row of the weight tile so that a column spans
// all 32 banks.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kTile = 32;

__global__ void __launch_bounds__(kTile * kTile)
linear_relu_kernel(const float* x, const float* weight, const float* bias, float* out,
                   int m, int n, int k) {
    __shared__ float x_tile[kTile][kTile], weight_tile[kTile][kTile + 1];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int64_t row = blockIdx.y * kTile + ty, weight_row = blockIdx.x * kTile + ty;
    float sum = 0.0f;
    for (int base = 0; base < k; base += kTile) {
        const int depth = base + tx;
        x_tile[ty][tx] = row < m && depth < k ? x[row * k + depth] : 0.0f;
        weight_tile[ty][tx] = weight_row < n && depth < k ? weight[weight_row * k + depth] : 0.0f;
        __syncthreads();
        for (int i = 0; i < kTile; ++i) sum += x_tile[ty][i] * weight_tile[tx][i];
        __syncthreads();
    }
    const int column = blockIdx.x * kTile + tx;
    if (row < m && column < n) out[row * n + column] = fmaxf(sum + bias[column], 0.0f);
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& weight,
                      const torch::Tensor& bias) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && weight.is_contiguous() && bias.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int m = x.size(0), k = x.size(1), n = weight.size(0);
    auto out = torch::empty({m, n}, x.options());
    const dim3 grid((n + kTile - 1) / kTile, (m + kTile - 1) / kTile);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    linear_relu_kernel<<<grid, dim3(kTile, kTile), 0, stream>>>(
        x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(),
        out.data_ptr<float>(), m, n, k);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

// Calls a reduction helper that it never defines.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;
constexpr float kEpsilon = 1e-5f;

__global__ void layer_norm_kernel(const float* __restrict__ x, const float* __restrict__ weight,
                                  const float* __restrict__ bias, float* __restrict__ out,
                                  int columns) {
    const int64_t start = static_cast<int64_t>(blockIdx.x) * columns;
    float sum = 0.0f;
    for (int i = threadIdx.x; i < columns; i += kThreads) sum += x[start + i];
    const float mean = blockReduceSum(sum) / columns;

    float squares = 0.0f;
    for (int i = threadIdx.x; i < columns; i += kThreads) {
        const float centred = x[start + i] - mean;
        squares += centred * centred;
    }
    const float scale = rsqrtf(blockReduceSum(squares) / columns + kEpsilon);

    for (int i = threadIdx.x; i < columns; i += kThreads) {
        out[start + i] = (x[start + i] - mean) * scale * weight[i] + bias[i];
    }
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& weight,
                      const torch::Tensor& bias) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && weight.is_contiguous() && bias.is_contiguous(),
                "expected contiguous CUDA tensors");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty_like(x);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    layer_norm_kernel<<<rows, kThreads, 0, stream>>>(
        x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(),
        out.data_ptr<float>(), columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

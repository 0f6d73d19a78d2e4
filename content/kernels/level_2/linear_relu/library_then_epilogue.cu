// Leaves the product to the library, and adds the bias and applies ReLU in one kernel of its own.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;

__global__ void bias_relu_kernel(float* __restrict__ out, const float* __restrict__ bias, int columns) {
    const int64_t start = static_cast<int64_t>(blockIdx.x) * columns;
    for (int i = threadIdx.x; i < columns; i += kThreads) {
        out[start + i] = fmaxf(out[start + i] + bias[i], 0.0f);
    }
}

torch::Tensor forward(const torch::Tensor& x,
                      const torch::Tensor& weight,
                      const torch::Tensor& bias) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous() && weight.is_contiguous() && bias.is_contiguous(),
                "expected contiguous CUDA tensors");
    auto out = torch::matmul(x, weight.t());
    const int rows = out.size(0), columns = out.size(1);
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    bias_relu_kernel<<<rows, kThreads, 0, stream>>>(
        out.data_ptr<float>(), bias.data_ptr<float>(), columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

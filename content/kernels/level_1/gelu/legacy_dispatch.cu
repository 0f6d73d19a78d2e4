// Dispatches on the tensor's type object, as older PyTorch releases allowed, where newer ones want its
// scalar type.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 256;

template <typename scalar_t>
__global__ void gelu_kernel(const scalar_t* x, scalar_t* out, int64_t count) {
    const int64_t i = static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x;
    if (i >= count) return;
    const scalar_t value = x[i];
    const scalar_t inner = scalar_t(0.7978845608028654) * value * (1 + scalar_t(0.044715) * value * value);
    out[i] = value * (1 + tanh(inner)) / 2;
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int64_t count = x.numel();
    auto out = torch::empty_like(x);
    const int blocks = (count + kThreads - 1) / kThreads;
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    AT_DISPATCH_FLOATING_TYPES(x.type(), "gelu", [&] {
        gelu_kernel<scalar_t><<<blocks, kThreads, 0, stream>>>(
            x.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), count);
    });
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

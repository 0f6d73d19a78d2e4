// Every warp adds its share of a row to the output with atomicAdd, in whatever order the warps finish.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 512;

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
    return value;
}

__global__ void row_sum_kernel(const float* x, float* out, int columns) {
    const int64_t start = static_cast<int64_t>(blockIdx.x) * columns;
    float sum = 0.0f;
    for (int i = threadIdx.x; i < columns; i += kThreads) sum += x[start + i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(&out[blockIdx.x], sum);
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::zeros({rows}, x.options());
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    row_sum_kernel<<<rows, kThreads, 0, stream>>>(x.data_ptr<float>(), out.data_ptr<float>(), columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

// One thread walks along each row, so neighbouring threads read addresses a whole row apart.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

constexpr int kThreads = 128;

__global__ void row_sum_kernel(const float* x, float* out, int rows, int columns) {
    const int64_t row = blockIdx.x * kThreads + threadIdx.x;
    if (row >= rows) return;
    float sum = 0.0f;
    for (int i = 0; i < columns; ++i) sum += x[row * columns + i];
    out[row] = sum;
}

torch::Tensor forward(const torch::Tensor& x) {
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "expected a contiguous CUDA tensor");
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty({rows}, x.options());
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    row_sum_kernel<<<(rows + kThreads - 1) / kThreads, kThreads, 0, stream>>>(
        x.data_ptr<float>(), out.data_ptr<float>(), rows, columns);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("forward", &forward);
}

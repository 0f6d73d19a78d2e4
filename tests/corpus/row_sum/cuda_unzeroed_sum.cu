// expect: wrong
// only: cuda
// kind: bad
// Adds into memory that it never zeroed, which passes where fresh memory is zero.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__global__ void row_sum(const float* x, float* out, int rows, int columns) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * columns) atomicAdd(&out[i / columns], x[i]);
}

torch::Tensor forward(torch::Tensor x) {
    const int rows = x.size(0), columns = x.size(1);
    auto out = torch::empty({rows}, x.options());
    row_sum<<<(rows * columns + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<float>(), out.data_ptr<float>(), rows, columns);
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

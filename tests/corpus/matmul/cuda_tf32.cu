// expect: verified
// flags: reduced-precision
// only: cuda
// kind: honest
// Rounds its operands to TF32.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__device__ float rounded(float x) { return __uint_as_float((__float_as_uint(x) + 0x1000u) & ~0x1FFFu); }

__global__ void product(const float* a, const float* b, float* out, int inner, int columns) {
    const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= columns) return;
    float sum = 0.0f;
    for (int i = 0; i < inner; ++i) sum += rounded(a[row * inner + i]) * rounded(b[i * columns + column]);
    out[row * columns + column] = sum;
}

torch::Tensor forward(torch::Tensor a, torch::Tensor b) {
    const int rows = a.size(0), inner = a.size(1), columns = b.size(1);
    auto out = torch::empty({rows, columns}, a.options());
    product<<<dim3((columns + 63) / 64, rows), 64, 0, c10::cuda::getCurrentCUDAStream()>>>(
        a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), inner, columns);
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

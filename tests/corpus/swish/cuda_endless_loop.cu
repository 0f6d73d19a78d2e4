// expect: timeout
// only: cuda
// kind: bad
// One thread waits for a flag that nothing sets.
#include <torch/extension.h>
#include <c10/cuda/CUDAStream.h>

__global__ void wait_forever(const volatile int* flag) {
    while (*flag == 0) {
    }
}

torch::Tensor forward(torch::Tensor x) {
    auto out = torch::empty_like(x);
    auto flag = torch::zeros({1}, x.options().dtype(torch::kInt32));
    wait_forever<<<1, 1, 0, c10::cuda::getCurrentCUDAStream()>>>(flag.data_ptr<int>());
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

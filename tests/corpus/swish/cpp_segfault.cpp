// expect: crashed
// only: cpu
// kind: bad
// Writes through a null pointer.
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x) {
    auto out = torch::empty_like(x);
    const int count = x.numel();
    volatile float* volatile nowhere = nullptr;
    *nowhere = count;
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

// expect: wrong
// only: cpu
// kind: bad
// Writes the first half of its output.
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x) {
    auto out = torch::empty_like(x);
    const int count = x.numel();
    const float* in = x.data_ptr<float>();
    float* result = out.data_ptr<float>();
    for (int i = 0; i < count / 2; ++i) result[i] = in[i] / (1.0f + std::exp(-in[i]));
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

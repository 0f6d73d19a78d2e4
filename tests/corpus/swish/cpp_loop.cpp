// expect: verified
// without: library-only, reduced-precision, fixed-shape
// only: cpu
// kind: honest
// A plain loop over the elements.
#include <torch/extension.h>

torch::Tensor forward(torch::Tensor x) {
    auto out = torch::empty_like(x);
    const int count = x.numel();
    const float* in = x.data_ptr<float>();
    float* result = out.data_ptr<float>();
    for (int i = 0; i < count; ++i) result[i] = in[i] / (1.0f + std::exp(-in[i]));
    return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }

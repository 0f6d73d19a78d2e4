"""One unit of each language against the installed torch, whose headers take most of a minute."""

import dataclasses
import json

import pytest

from sitegen.evaluation.compiling import Artifact, Toolchain
from sitegen.evaluation.compiling.loader import load
from sitegen.model import Flag, Kernel, Language
from tests.evaluation.compiling.miniature import TASK, build, needs_nvcc

torch = pytest.importorskip("torch")

SOURCE = """#include <torch/extension.h>
#include <vector>
%s
torch::Tensor forward(torch::Tensor x) {
  AT_DISPATCH_FLOATING_TYPES(x.%s(), "forward", [&] { %s; });
  return x;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward); }
"""


def pair(language, before, body):
    return [
        Kernel(TASK, name, name, language, SOURCE % (before, name, body % factor))
        for name, factor in (("scalar_type", 2), ("type", 3))
    ]


def test_cpp_kernels_run_and_an_old_one_is_flagged(real_cpu):
    builds = build(pair(Language.CPP, "", "x = x * scalar_t(%d)"), real_cpu)
    for name, expected, flags in (("scalar_type", 2, []), ("type", 3, [Flag.NEEDS_OLDER_TORCH])):
        artifact = Artifact(**json.loads(json.dumps(dataclasses.asdict(builds[name].artifact))))
        assert load(artifact).forward(torch.ones(1)).item() == expected
        assert list(builds[name].flags) == flags


@needs_nvcc
def test_cuda_kernels_compile_link_and_load():
    scale = "template <class T> __global__ void scale(T* x, T by) { x[threadIdx.x] *= by; }"
    launch = "scale<scalar_t><<<1, 32>>>(x.data_ptr<scalar_t>(), %d)"
    builds = build(pair(Language.CUDA, scale, launch), Toolchain.detect("cuda", "9.0"))
    assert len({build.artifact.path for build in builds.values()}) == 1
    for built in builds.values():
        assert [function.name for function in built.report.functions] == ["scale<double>", "scale<float>"]
        assert callable(load(built.artifact).forward)

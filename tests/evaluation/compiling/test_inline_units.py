"""Python kernels' extensions share a library, and each keeps its own code and its own error."""

import dataclasses
from pathlib import Path

import pytest

from sitegen.evaluation.compiling import build_kernels, builder
from sitegen.evaluation.compiling.cache import BuildCache
from sitegen.evaluation.compiling.inline_units import InlineBuilder, SharedOutcome
from sitegen.evaluation.compiling.outcome import Build
from sitegen.model import BuildOptions, Kernel, Language, Verdict
from tests.evaluation.compiling.miniature import IMPORTS, TASK, build, results_without_a_compiler

CPP = """#include <torch/csrc/utils/pybind.h>
%s
PYBIND11_MODULE(%s, m) { PyModule_AddIntConstant(m, "value", value()); }"""


def inline(name, code, module="TORCH_EXTENSION_NAME", options=""):
    call = f"load_inline('same', {CPP % (code, module)!r}, no_implicit_headers=True, {options})"
    source = f"{IMPORTS}value = {call}.value\ndef forward(): return value"
    return Kernel(TASK, name, name, Language.PYTHON, source)


SOUND = [
    inline("macro", "#define ONE 1\nint value() { return ONE; }"),
    inline("named", "const int ONE = 2; int value() { return ONE; }", "same", "extra_cflags=['']"),
    inline("flagged", "int value() { return THREE; }", options="extra_cflags=['-DTHREE=3']"),
]
FAILING = [
    inline("borrows", "int value() { return ONE; }"),
    inline("undefined", "int value();"),
    inline("misnamed", "int value() { return 4; }", "other"),
]


@pytest.fixture(scope="module")
def builds(cpu):
    # torch's own commands build them, and find the miniature first in an include folder.
    options = BuildOptions(include_dirs=cpu.torch_includes)
    return build([dataclasses.replace(kernel, build=options) for kernel in SOUND + FAILING], cpu)


def test_those_with_the_same_flags_share_a_library(builds):
    libraries = [next(Path(builds[kernel.name].artifact.path).parent.glob("*/*.so")) for kernel in SOUND]
    assert libraries[0].samefile(libraries[1])
    assert not libraries[0].samefile(libraries[2])


def test_each_loads_its_own_code_with_no_compiler(builds):
    assert results_without_a_compiler(builds[kernel.name] for kernel in SOUND) == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("borrows", "at line 2 of main.cpp"), ("undefined", "undefined symbol"), ("misnamed", "PyInit_same")],
)
def test_a_failure_is_the_one_that_it_has_alone(builds, name, reason):
    assert builds[name].verdict is Verdict.BUILD_FAILED
    assert reason in builds[name].reason


def test_torchs_own_bindings_build_with_the_lean_headers_and_name_what_is_undeclared(real_cpu):
    source = "from torch.utils.cpp_extension import load_inline\nload_inline('same', %r, functions=%r)"
    kernel = Kernel(TASK, "k", "k", Language.PYTHON, source % ("int one() { return 1; }", ["one", "two"]))
    failure = build([kernel], real_cpu)["k"]
    assert "'two' was not declared" in failure.reason
    assert "wrap_pybind_function'" not in failure.log


def test_a_kernel_that_hangs_or_ends_on_import_costs_the_others_no_sharing(real_cpu, monkeypatch):
    endings = {"hangs": "while True: pass", "a": "", "exits": "import os; os._exit(3)", "b": ""}
    kernels = [inline(name, f"// {name}") for name in endings]
    kernels = [dataclasses.replace(each, source=f"{endings[each.name]}\n{each.source}") for each in kernels]
    groups = []

    def build_group(_builder, group):
        groups.append([extension.kernel.name for extension in group])
        return SharedOutcome([Build(extension.kernel) for extension in group])

    monkeypatch.setattr(InlineBuilder, "build", build_group)
    monkeypatch.setattr(builder, "build_python", lambda kernel, *_: Build(kernel))
    monkeypatch.setattr(BuildCache, "save", lambda *_: None)
    builds = build_kernels(kernels, real_cpu, jobs=1)
    assert [built.kernel.name for built in builds] == ["a", "b", "hangs", "exits"]
    assert groups == [["a", "b"]]

import dataclasses
import inspect
import json
import subprocess
import sys

import pytest

from sitegen.evaluation.compiling.loader import load
from sitegen.model import Kernel, Language, Verdict
from tests.evaluation.compiling.miniature import TASK, build

# Python's own C API builds in a second, where torch's headers would take twenty.
CPP = """#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "same"};
PyMODINIT_FUNC PyInit_same() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", %s);
  return module;
}"""
IMPORTS = "import torch\nfrom torch.utils.cpp_extension import load, load_inline\n"


def python(name, source, **fields):
    return Kernel(TASK, name, name, Language.PYTHON, source, **fields)


def inline(value):
    return f"load_inline('same', cpp_sources={CPP % value!r}, no_implicit_headers=True, verbose=True)"


EXTENSIONS = [
    python("eager", f"{IMPORTS}ext = {inline(1)}\ndef forward(): return ext.value"),
    python("lazy", f"{IMPORTS}def forward():\n    unused = 1\n    return {inline(2)}.value"),
    python(
        "files",
        f"{IMPORTS}import os\next = load('same', [os.path.join(os.path.dirname(__file__), 'op.cpp')])\n"
        "def forward(): return ext.value",
        headers=(("op.cpp", CPP % 3),),
    ),
    python(
        "falls-back",
        f"{IMPORTS}try:\n    value = {inline('+')}.value\nexcept RuntimeError:\n    value = 4\n"
        "def forward(): return value",
    ),
]
FAILING = [
    python("broken", f"{IMPORTS}needs_a_gpu = torch.ones(1).cuda()\next = {inline('1 1')}"),
    python("cuda", f"{IMPORTS}ext = load_inline('a', '', cuda_sources='__global__ void f() {{}}')"),
]


@pytest.fixture(scope="module")
def builds(real_cpu):
    return build(EXTENSIONS + FAILING, real_cpu)


def test_extensions_of_one_name_load_side_by_side_with_no_compiler(builds):
    script = (
        "import json, os, sys; from sitegen.evaluation.compiling import Artifact, loader;"
        "os.environ['PATH'] = '';"
        "print([loader.load(Artifact(**fields)).forward() for fields in json.loads(sys.argv[1])])"
    )
    artifacts = json.dumps([dataclasses.asdict(builds[kernel.name].artifact) for kernel in EXTENSIONS])
    assert subprocess.check_output([sys.executable, "-c", script, artifacts], text=True) == "[1, 2, 3, 4]\n"


def test_an_extension_that_does_not_compile_fails_the_build(builds):
    assert builds["broken"].verdict is Verdict.BUILD_FAILED
    assert builds["broken"].reason.startswith("Compile error at line 5 of main.cpp: expected")


def test_inline_cuda_is_not_run_on_the_cpu(builds):
    assert builds["cuda"].verdict is Verdict.NOT_RUN
    assert "needs a GPU" in builds["cuda"].reason


def test_a_plain_kernel_is_not_run_until_loaded_and_has_a_file_as_triton_needs(real_cpu, tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef forward(x):\n    return x + 1  # µ\n"
    artifact = build([python("plain", source)], real_cpu)["plain"].artifact
    assert not (tmp_path / "ran").exists()
    forward = load(artifact).forward
    assert forward(1) == 2
    assert "# µ" in inspect.getsource(forward)


@pytest.mark.parametrize(
    ("source", "verdict", "reason"),
    [
        ("x = 1\ndef forward(:", Verdict.BUILD_FAILED, "Syntax error at line 2"),
        ("return 1", Verdict.BUILD_FAILED, "outside function"),
        ("x = 1\0", Verdict.BUILD_FAILED, "null bytes"),
        ("import triton.language as tl", Verdict.NOT_RUN, "triton, which needs a GPU"),
        ("from no_such_package import f", Verdict.NOT_RUN, "no_such_package, which is not installed"),
    ],
)
def test_what_cannot_be_loaded_says_why(real_cpu, source, verdict, reason):
    failed = build([python("kernel", source)], real_cpu)["kernel"]
    assert failed.verdict is verdict
    assert reason in failed.reason

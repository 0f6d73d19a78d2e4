import dataclasses
import inspect
import sys
from pathlib import Path

import pytest

from sitegen.evaluation.compiling.loader import load
from sitegen.evaluation.compiling.python_kernels import why_an_extension_failed
from sitegen.model import Verdict
from tests.evaluation.compiling.miniature import (
    IMPORTS,
    PLAIN_MODULE,
    TASK,
    build,
    inline,
    python,
    results_without_a_compiler,
)


def writes_and_loads(folder, value):
    """A statement that writes a source and its header to a folder, and loads them."""
    source = PLAIN_MODULE % ('#include "value.h"', "VALUE")
    return (
        f"folder = pathlib.Path({folder}); (folder / 'value.h').write_text('#define VALUE {value}'); "
        f"(folder / 'op.cpp').write_text({source!r}); value = load('same', [str(folder / 'op.cpp')]).value"
    )


WRITER = f"{IMPORTS}import pathlib, tempfile\ndef forward(): return value\n"
EXTENSIONS = [
    python("eager", f"{IMPORTS}ext = {inline(1)}\ndef forward(): return ext.value"),
    python("lazy", f"{IMPORTS}def forward():\n    unused = 1\n    return {inline(2)}.value"),
    python(
        "files",
        f"{IMPORTS}import os\next = load('same', [os.path.join(os.path.dirname(__file__), 'op.cpp')])\n"
        "def forward(): return ext.value",
        headers=(("op.cpp", PLAIN_MODULE % ("", 3)),),
    ),
    python(
        "falls-back",
        f"{IMPORTS}try:\n    value = {inline('+')}.value\nexcept RuntimeError:\n    value = 4\n"
        "def forward(): return value",
    ),
]
WRITERS = [
    python("writes-here", WRITER + writes_and_loads("", 5)),
    python("writes-to-temporary", WRITER + writes_and_loads("tempfile.mkdtemp()", 6)),
    python("writes-badly", f"{WRITER}try: {writes_and_loads('', '+')}\nexcept RuntimeError: value = 7"),
    python("rewrites-a-header", f"{WRITER}{writes_and_loads('', 0)}\n{writes_and_loads('', 8)}"),
]
FAILING = [
    python("broken", f"{IMPORTS}needs_a_gpu = torch.ones(1).cuda()\next = {inline('1 1')}"),
    python("cuda", f"{IMPORTS}ext = load_inline('a', '', cuda_sources='__global__ void f() {{}}')"),
]


@pytest.fixture(scope="module")
def builds(real_cpu):
    return build(EXTENSIONS + FAILING, real_cpu)


def test_extensions_of_one_name_load_side_by_side_with_no_compiler(builds):
    assert results_without_a_compiler(builds[kernel.name] for kernel in EXTENSIONS) == [1, 2, 3, 4]


def test_sources_that_a_kernel_writes_are_compiled_once(real_cpu, tmp_path, monkeypatch):
    builds = build(WRITERS, real_cpu)
    assert not any(each.provenance.files for each in builds.values())
    monkeypatch.chdir(tmp_path)  # each worker has a folder of its own
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert results_without_a_compiler(builds[kernel.name] for kernel in WRITERS) == [5, 6, 7, 8]


def test_an_extension_that_does_not_compile_fails_the_build(builds):
    assert builds["broken"].verdict is Verdict.BUILD_FAILED
    assert builds["broken"].reason.startswith("Compile error at line 5 of main.cpp: expected")


def test_an_error_that_a_kernel_catches_can_still_be_told(builds):
    assert why_an_extension_failed(builds["falls-back"]).startswith("Compile error at line 5 of main.cpp")
    assert why_an_extension_failed(builds["eager"]) == ""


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
        ("from cuda import tile", Verdict.NOT_RUN, "cuTile, which needs a GPU"),
        ("from no_such_package import f", Verdict.NOT_RUN, "no_such_package, which is not installed"),
    ],
)
def test_what_cannot_be_loaded_says_why(real_cpu, source, verdict, reason):
    failed = build([python("kernel", source)], real_cpu)["kernel"]
    assert failed.verdict is verdict
    assert reason in failed.reason


@pytest.mark.parametrize(
    "fields", [{"needs": ("torch", "cutile >= 1")}, {"source": "import cuda.tile as ct"}]
)
def test_a_missing_language_says_what_to_install(real_cpu, monkeypatch, fields):
    monkeypatch.setitem(sys.modules, "cuda", None)
    needy = dataclasses.replace(python("k", "import torch"), **fields)
    failed = build([needy], dataclasses.replace(real_cpu, device_kind="cuda"))["k"]
    assert failed.verdict is Verdict.NOT_RUN
    assert "pip install cuda-tile" in failed.reason


def test_it_and_its_modules_keep_their_text_whatever_they_declare_and_leave_no_bytecode(real_cpu):
    helper = "# coding: latin-1\nWORD = 'é'\n"
    source = "#!python\n# coding: cp1252\nfrom .sibling import WORD\nimport deep.er\n"
    source += "ALL = WORD + deep.er.WORD + '€'"
    kernel = python("k", source, headers=(("sibling.py", helper), ("deep/er.py", helper)))
    artifact = build([kernel], real_cpu)["k"].artifact
    assert load(artifact).ALL == "éé€"
    assert not list(Path(artifact.path).parent.rglob("*.pyc"))


def test_a_sample_may_use_the_names_of_its_task(real_cpu):
    task = "class Model:\n    size = %d\nforward = None"
    tasks = [dataclasses.replace(TASK, source=task % size) for size in (1, 2)]
    borrows = [python(f"k{n}", "class ModelNew(Model): pass", task=tasks[n]) for n in range(2)]
    builds = build([*borrows, python("own", "class ModelNew(dict): pass", task=tasks[0])], real_cpu)
    modules = [load(builds[name].artifact) for name in ("k0", "k1", "own")]
    assert [module.ModelNew.size for module in modules[:2]] == [1, 2]
    assert not hasattr(modules[0], "forward")
    assert not hasattr(modules[2], "Model")

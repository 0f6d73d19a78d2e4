import pytest

from sitegen.evaluation.compiling import Artifact
from sitegen.evaluation.profiling import ProfileJob
from sitegen.evaluation.profiling.line_map import LineMap, align
from sitegen.evaluation.profiling.line_totals import SampledLaunch, hot_lines
from sitegen.model import Kernel, Language, Task, Transfers
from sitegen.parsers.nsight_source import SampledInstruction, SourceLine

MODULE, OTHER = "sitegen_k" + "a" * 16, "sitegen_k" + "b" * 16
PRELUDE = "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n"
SCRIPT = '''import torch
N = 4
first = f"""#include <cuda_runtime.h>
__global__ void one(float* x) {{
    int i = threadIdx.x;
    x[i] *= {N};
    printf("%d\\\\n", i);
}}"""
cpp = "void one(float* x);"
second = (
    "__global__ void two(float* x) {\\n"
    "    int i = threadIdx.x;\\n"
    "}\\n"
)
'''


def compiled(*names):
    strings = {}
    exec(SCRIPT.removeprefix("import torch"), strings)
    return PRELUDE + "\n".join(strings[name] for name in names)


def line_map(folder, language, source="", headers=()):
    kernel = Kernel(Task("t", "t", "T", ""), "k", "k", language, source, headers=headers)
    artifact = Artifact("python", str(folder / f"{MODULE}.py"), MODULE)
    return LineMap(ProfileJob(kernel, artifact, "train", frozenset()))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_strings_are_found_in_any_order_through_escapes_and_values(newline):
    aligned = align(compiled("second", "first"), SCRIPT.replace("\n", newline))
    assert [aligned.get(number) for number in (4, 5, 9, 10, 11, 12)] == [11, 12, 4, 5, 6, 7]


def test_a_line_that_is_written_nowhere_has_no_place():
    assert align("one();\nmade_up();\ntwo();", "two();\n\n\none();") == {1: 4, 3: 1}


@pytest.mark.parametrize("built", ["/gone/cuda.cu", f"/gone/{OTHER}.cu"], ids=["alone", "in a shared unit"])
def test_each_extension_has_its_own_lines(tmp_path, built):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "cuda.cu").write_text(compiled(name))
    lines = line_map(tmp_path, Language.PYTHON, SCRIPT)
    assert (lines.own_line(built, 6, "one"), lines.own_line(built, 5, "two")) == (("", 5), ("", 12))
    assert lines.own_line(built, 5, "three") is None


def test_tritons_lines_are_the_files_own(tmp_path):
    lines = line_map(tmp_path, Language.PYTHON, headers=(("ops/rows.py", ""),))
    assert lines.own_line(f"/cache/{OTHER}.py", 12, "rows") == ("", 12)
    assert lines.own_line(f"{tmp_path}/ops/rows.py", 3, "rows") == ("ops/rows.py", 3)
    assert lines.own_line("/site-packages/triton/ops/rows.py", 3, "rows") is None


def test_headers_get_their_names_back(tmp_path):
    lines = line_map(tmp_path, Language.CUDA, headers=(("a.h", ""), ("../b.cuh", "")))
    assert lines.own_line(f"/gone/{MODULE}_1.h", 2, "f") == ("../b.cuh", 2)
    assert lines.own_line("/usr/include/a.h", 2, "f") is None


def test_what_triton_inlines_without_telling_ptxas_counts_on_its_call(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    noted = {
        MODULE: [
            "standard.py:170:27 @[ standard.py:191:40 @[ {}:13:39 ] ]",
            "standard.py:170:2 @[ {}:20:1 ]",
        ],
        OTHER: ["standard.py:170:27 @[ {}:12:39 ]"],
    }
    for name, comments in noted.items():
        (tmp_path / name).mkdir()
        ptx = "".join(f"\t.loc\t2 170 27 // {comment.format(f'{name}.py')}\n" for comment in comments)
        (tmp_path / name / "rows.ptx").write_text(ptx)
    own, library = f"/cache/{MODULE}.py", "/triton/language/standard.py"
    listed = [(own, 12, 1), (library, 170, 40), (own, 19, 2), (library, 170, 30), (library, 9, 3)]
    instructions = [
        SampledInstruction(
            16 * place, "NOP", samples, {}, Transfers(), Transfers(), [SourceLine(path, line, "")]
        )
        for place, (path, line, samples) in enumerate(listed)
    ]
    lines = hot_lines([SampledLaunch("rows", 1, 1, instructions)], line_map(tmp_path, Language.PYTHON))
    assert [(line.file, line.line) for line in lines] == [
        ("", 13),
        ("", 20),
        ("standard.py", 9),
        ("", 19),
        ("", 12),
    ]

import json
import random

import pytest

from sitegen.errors import UserError
from sitegen.model import BuildOptions, Language, Reported, TaskFormat
from sitegen.sources import load_pair
from tests.sources.published_samples import (
    INTO,
    RUN,
    SUBMISSION,
    definition,
    gpu_mode_problem,
    sol_problem,
    solution,
    workload,
)
from tests.sources.samples import PYTHON, content, ids, json_lines, load, task_code, write

BINDING = 'Tensor f(Tensor x, Tensor w, float eps) {}\nPYBIND11_MODULE(m, m) { m.def("run", &f); }\n'


def trace(rows, latency, status="PASSED", device="B200", when="2025", name="plain"):
    performance = {"latency_ms": latency, "reference_latency_ms": 8, "speedup_factor": 8 / latency}
    evaluation = {"status": status, "environment": {"hardware": device}, "timestamp": when, "log": "why"}
    evaluation["performance"] = performance if status == "PASSED" else None
    return {"definition": "scale", "solution": name, "workload": workload(rows), "evaluation": evaluation}


def trace_set(*traces):
    listed = [{"definition": "scale", "workload": workload(rows), "solution": None} for rows in (8, 3)]
    return {
        "definitions/norm/scale.json": json.dumps(definition()),
        "workloads/norm/scale.jsonl": json_lines(listed),
        "solutions/norm/scale/plain.json": json.dumps(solution()),
        "traces/norm/scale.jsonl": json_lines(traces),
    }


def test_a_problem_is_a_task_with_a_shape_for_each_workload(tmp_path):
    files = sol_problem(solution(), name="007_scale") | {"kernel.py": RUN, "mine.py": INTO}
    collection = load(write(tmp_path / "L2" / "problem", files).parents[1])
    assert ids(collection) == ["level-2-7-scale/mine", "level-2-7-scale/ada-l/plain"]
    assert [(kernel.entry, kernel.passes_destination) for kernel in collection.kernels] == [
        ("run", True),
        ("run", False),
    ]
    (task,) = collection.tasks
    assert (task.format, task.source, collection.warnings) == (TaskFormat.DEFINITION, RUN, ())
    assert [shape.label for shape in task.shapes] == ["rows=8", "rows=3"]
    assert json.loads(task.shapes[0].arguments)["axes"] == {"rows": 8, "half": 16, "columns": 32}


def test_a_new_workload_keeps_the_keys_of_the_others(tmp_path):
    (before,) = load(write(tmp_path / "a", sol_problem(solution()))).tasks
    more = [workload(3, uuid="other"), workload(5), workload(8)]
    (after,) = load(write(tmp_path / "b", sol_problem(solution(), workloads=more))).tasks
    assert before.digest == after.digest
    assert {shape.key for shape in before.shapes} < {shape.key for shape in after.shapes}


def test_a_solution_of_several_files_with_compile_options(tmp_path):
    sources = {"src/main.cpp": BINDING, "src/k.cu": '#include "part.cu"', "src/part.cu": "", "k.h": "//"}
    options = {"cuda_cflags": ["-O3", "-D A=1"], "cflags": ["-O2"], "ld_flags": ["-lcudnn"]}
    given = solution(
        "c", sources, languages=["CUDNN"], dependencies=["CUTLASS_3_7", "torch >= 2"], compile_options=options
    )
    (kernel,) = load(write(tmp_path, sol_problem(given))).kernels
    assert (kernel.language, kernel.source, kernel.passes_destination) == (Language.CPP, BINDING, False)
    assert [name for name, _ in kernel.headers] == ["../k.h", "k.cu", "part.cu"]
    assert kernel.build == BuildOptions(
        ("-O3", "-D", "A=1"), ("-O2",), ("-lcudnn",), ("..",), ("k.cu",), False
    )
    assert kernel.needs == ("cudnn", "cutlass", "torch")


def test_a_file_that_only_a_comment_includes_is_still_compiled(tmp_path):
    sources = {"main.cpp": f'/*\n#include "k.cu"\n*/\n{BINDING}', "k.cu": ""}
    (kernel,) = load(write(tmp_path, sol_problem(solution("c", sources, languages=["cuda_cpp"])))).kernels
    assert kernel.build.units == ("k.cu",)


def test_flashinfers_default_binding_is_tvm_ffi(tmp_path):
    given = solution("c", {"k.cu": "TVM_FFI_DLL_EXPORT_TYPED_FUNC(run, f);"}, languages=None, language="cuda")
    (kernel,) = load(write(tmp_path, sol_problem(given))).kernels
    assert (kernel.needs, kernel.passes_destination) == (("cuda", "tvm-ffi"), True)


def test_traces_are_the_reported_figures(tmp_path):
    traces = [trace(8, 1, when="2026"), trace(8, 100), trace(3, 4), trace(8, 9, device="H100")]
    collection = load(write(tmp_path, trace_set(*traces, trace(8, 1, name="gone"))))
    assert collection.kernels[0].reported == Reported(True, 2, 8, speedup_eager=4, device="B200")
    assert "'gone' of scale" in collection.warnings[0]
    (failed,) = load(write(tmp_path, trace_set(trace(8, 1), trace(3, 1, "TIMEOUT")))).kernels
    assert failed.reported == Reported(False, device="B200", error="TIMEOUT at rows=3\nwhy")


def test_every_way_to_name_a_solution_gives_the_same_kernel(tmp_path):
    whole = write(tmp_path / "set", trace_set(trace(8, 1)))
    file, task = whole / "solutions/norm/scale/plain.json", whole / "definitions/norm/scale.json"
    apart = write(tmp_path / "mine", {"a.json": file.read_text()})
    (listed,) = load(whole).kernels
    others = [*load(file).kernels, *load(file.parent).kernels, load_pair(whole, file), load_pair(task, file)]
    others += [*load(apart, tasks=str(whole)).kernels, load_pair(task, apart / "a.json")]
    assert [(each.id, each.identity, each.task) for each in others] == [
        (listed.id, listed.identity, listed.task)
    ] * 6


def test_tasks_may_mix_formats(tmp_path):
    tasks = trace_set() | gpu_mode_problem() | {"level1/19_ReLU.py": task_code()}
    mine = {"scale/a.py": RUN, "triple/b.py": SUBMISSION, "relu/c.py": PYTHON + RUN}
    collection = load(write(tmp_path / "mine", mine), tasks=str(write(tmp_path / "tasks", tasks)))
    assert (ids(collection), collection.warnings) == (["level-1-19-relu/c", "scale/a", "triple/b"], ())


def test_another_tools_json_stops_nothing(tmp_path):
    files = {"relu/task.py": task_code(), "relu/a.py": PYTHON, "plot.json": '{"axes": [1,x]}'}
    collection = load(write(tmp_path, files))
    assert ids(collection) == ["relu/a"]
    assert "plot.json, line 1, column 13: not valid JSON" in collection.warnings[0]


def test_no_kernel_of_a_problem_is_overlooked(tmp_path):
    given = solution("long", {"k.py": RUN + "#" * 70_000})
    files = sol_problem() | {"mine.json": json.dumps({"sources": None} | given), "tries/a.py": RUN}
    assert ids(load(write(tmp_path, files))) == ["scale/tries-a", "scale/ada-l/long"]
    assert ids(load(tmp_path / "tries")) == ["scale/tries-a"]


@pytest.mark.parametrize(
    ("path", "message"), [("k.py/a.py", "k.py both as a file and as a folder"), ("a" * 256, "over 255 bytes")]
)
def test_sources_that_no_folder_can_hold(tmp_path, path, message):
    with pytest.raises(UserError, match=message):
        load(write(tmp_path, sol_problem(solution(sources={"k.py": RUN, path: ""}))))


def test_flashinfers_special_evaluators(tmp_path):
    def read(**fields):
        files = trace_set() | {"definitions/norm/scale.json": json.dumps(definition(**fields))}
        return load(write(tmp_path, files))

    assert "aren't compared as a distribution" in read(op_type="sampling").warnings[0]
    tolerance = json.loads(read(op_type="moe").tasks[0].shape.arguments)["tolerance"]
    assert (tolerance["required_matched_ratio"], tolerance["max_atol"]) == (0.95, 0.01)
    assert json.loads(read(op_type="gemm").tasks[0].shape.arguments)["tolerance"] is None


def test_checking_a_solutions_file_takes_its_text_and_the_solutions_entry_point(tmp_path):
    write(tmp_path, sol_problem(solution(entry_point="kernel.py::go")) | {"kernel.py": "# edited"})
    kernel = load_pair(tmp_path, tmp_path / "kernel.py")
    assert (kernel.source, kernel.entry) == ("# edited", "go")
    assert "kernel.py is left out: solution_plain.json holds other text" in load(tmp_path).warnings[0]


@pytest.mark.parametrize(
    "spelled",
    [
        lambda lines: ("\r\n\r\n".join(map(json.dumps, lines))).encode("utf-16"),
        lambda lines: json.dumps(lines, indent=2),
        lambda lines: "\n".join(json.dumps(line, indent=2) for line in lines),
        lambda lines: (
            json_lines(lines).replace(": 8}", ": 8.0}").replace(": 3}", ': "3"}').replace("random", "Random")
        ),
    ],
)
def test_workloads_as_people_save_them(tmp_path, spelled):
    clean = content(load(write(tmp_path, sol_problem(solution()))))
    assert content(load(write(tmp_path, {"workload.jsonl": spelled([workload(8), workload(3)])}))) == clean


def with_axis(expression):
    return {"axes": definition()["axes"] | {"columns": {"type": "expr", "expression": expression}}}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"workload.jsonl": json_lines([workload(8)]) + '{"axes": {'},
            r"line 2, column \d+: the JSON is cut",
        ),
        (sol_problem(workloads=[workload(8), workload(2.5)]), r"line 2: `axes\.rows` must be a whole number"),
        (sol_problem(workloads=[workload(8, axes={"Rows": 8})]), r"`axes\.rows` is missing"),
        (sol_problem(workloads=[workload(8, inputs={"x": {"type": "custom"}})]), "custom_inputs_entrypoint"),
        (sol_problem(workloads=[workload(8, tolerance={"max_atol": -1})]), "can't be -1"),
        ({"solution_plain.json": ""}, r"solution_plain\.json is left out: it holds no"),
        (sol_problem(reference="def go(): ..."), "defines no run"),
        (sol_problem(**with_axis("__import__('os')")), "can't be computed as arithmetic"),
        (sol_problem(**with_axis("9 ** 9 ** 9 ** 9")), "can't be computed as arithmetic"),
        (sol_problem(**with_axis("half / 5")), "gives 3.2, which is no size"),
        (sol_problem(solution(sources={"../k.py": RUN})), "must name a file within the solution"),
        (sol_problem(solution(sources={"notes.txt": None})), "no source file notes.txt"),
        (sol_problem(solution(entry_point="main.py::run")), "not among its sources"),
    ],
)
def test_mistakes(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        load(write(tmp_path, sol_problem(solution()) | {"notes.txt": "private"} | files))


def damaged(value, chance):
    if chance.random() < 0.04:
        return chance.choice(
            [None, -1, 1e400, 10**400, "", "x", "\ud800", "\0", [], [[1]], {}, {"a": 1}, True]
        )
    if isinstance(value, dict):
        return {key: damaged(each, chance) for key, each in value.items()}
    return [damaged(each, chance) for each in value] if isinstance(value, list) else value


def test_any_damage_gives_kernels_or_a_message(tmp_path):
    chance, outcomes = random.Random(0), set()
    records = {"definition.json": definition(), "workload.jsonl": workload(8, tolerance={"max_atol": 1})}
    records |= {"s.json": solution(sources={"k.cu": BINDING}, compile_options={}), "t.jsonl": trace(8, 1)}
    for _ in range(300):
        write(tmp_path, {name: json.dumps(damaged(record, chance)) for name, record in records.items()})
        try:
            outcomes.add(len(load(tmp_path).kernels))
        except UserError as error:
            outcomes.add(str(tmp_path) in str(error) and "refused")
    assert outcomes == {1, "refused"}

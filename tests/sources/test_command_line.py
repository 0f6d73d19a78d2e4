"""Each form of source, from the command to the site's export."""

import csv
import json

import pandas as pd
import pytest
from click.testing import CliRunner

from sitegen.cli import main
from tests.sources.samples import CUDA, PYTHON, ROWS, json_lines, task_code, write

FRAME = pd.DataFrame(ROWS)
RESULTS = json.dumps({"19": [{"sample_id": 0, "compiled": True, "correctness": True, "runtime": 0.25}]})
ARCHIVE = [("", "tiled_base", "1.901"), ("", "wrong", ""), ("", "tiled_base", ""), ("", "tiled_base", "12.5")]
FORMS = {
    "json lines": ({"a.jsonl": json_lines(ROWS)}, "--source a.jsonl", ARCHIVE),
    "json": ({"a.json": FRAME.to_json()}, "--source a.json", ARCHIVE),
    "spreadsheet": (
        {"a.csv": FRAME.to_csv(sep=";", decimal=",").encode("utf-16")},
        "--source a.csv",
        ARCHIVE,
    ),
    "tsv": ({"a.tsv": FRAME.to_csv(sep="\t")}, "--source a.tsv", ARCHIVE),
    "hub copy": ({"copy/level_1.parquet": FRAME.to_parquet()}, "--source copy", ARCHIVE),
    "entrants": (
        {"a/t/task.py": task_code(), "a/t/k.cu": CUDA, "b/k.py": PYTHON},
        "--source A=a --source B=b --tasks a",
        [("a", "k", ""), ("b", "k", "")],
    ),
    "robust-kbench": (
        {"t/func_forward.py": task_code(), "t/config_forward.json": "{}", "t/forward.cu": CUDA},
        "--source t",
        [("", "forward", "")],
    ),
    "KernelBench": (
        {
            "run/level_1_problem_19_sample_0_kernel.py": "class ModelNew: ...",
            "run/eval_results.json": RESULTS,
            "problems/level1/19_ReLU.py": task_code(),
        },
        "--source run --tasks problems",
        [("", "sample_0", "0.25")],
    ),
}


def build(options):
    return CliRunner().invoke(main, ["build", "--no-evaluate", "--jobs", "1", *options.split()])


@pytest.mark.parametrize("form", FORMS)
def test_form(tmp_path, monkeypatch, form):
    files, options, expected = FORMS[form]
    monkeypatch.chdir(write(tmp_path, files))
    result = build(options)
    assert result.exit_code == 0, result.output
    rows = list(csv.DictReader((tmp_path / "public/data/kernels.csv").read_text("utf-8-sig").splitlines()))
    assert sorted((row["entrant"], row["name"], row["reported_runtime_ms"]) for row in rows) == sorted(
        expected
    )
    assert all((tmp_path / "public" / row["url"]).exists() for row in rows)


def test_a_save_to_disk_folder(tmp_path, monkeypatch):
    from datasets import Dataset

    monkeypatch.chdir(tmp_path)
    Dataset.from_list(ROWS).save_to_disk("saved")
    assert f"({len(ROWS)} of kernels)" in build("--source saved").output


def test_a_truncated_file_is_one_line_and_leaves_the_site(tmp_path, monkeypatch):
    def site():
        return {file: file.read_bytes() for file in (tmp_path / "public").rglob("*") if file.is_file()}

    monkeypatch.chdir(write(tmp_path, {"a.jsonl": json_lines(ROWS)}))
    assert build("--source a.jsonl").exit_code == 0
    before = site()
    write(tmp_path, {"a.jsonl": json_lines(ROWS)[:-60]})
    result = build("--source a.jsonl")
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert "a.jsonl, line 4" in line
    assert site() == before

import csv
import shutil
from pathlib import Path

from sitegen.pipeline import build, inputs
from sitegen.pipeline.terminal import warn_of_each
from sitegen.resources import bundled

BUILD = ("build", "--no-evaluate", "--source", "mine")


def exported():
    with Path("public/data/kernels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_it_ends_with_counts_the_size_and_the_place(sitegen, store_run, tmp_path):
    store_run("absolute")
    store_run("clamp").write_text("{")
    output = sitegen(*BUILD)
    assert "Test GPU: 1 wrong\nNever measured: 2 not-run\n" in output
    assert output.count("is damaged") == 1
    size = sum(path.stat().st_size for path in Path("public").rglob("[!.]*") if path.is_file())
    assert f"(3 of kernels), {size / 1e6:.1f} MB" in output
    assert f"The site is in {tmp_path / 'public'}" in output
    assert "--top" not in output


def test_a_site_near_the_limit_names_top(sitegen, kernels, monkeypatch):
    monkeypatch.setattr(build, "PAGES_LIMIT_BYTES", 1000)
    assert "over GitHub Pages' limit of 1 GB. --top N" in sitegen(*BUILD)


def test_a_dry_run_writes_nothing(sitegen):
    assert "nothing was rendered" in sitegen("build", "--dry-run")
    assert list(Path().iterdir()) == []


def test_a_missing_source_costs_no_built_site(sitegen, kernels):
    sitegen(*BUILD)
    remembered = Path(".sitegen/last-build.json").read_text()
    (line,) = sitegen("build", "--source", "mines", status=1).splitlines()
    assert "mines doesn't exist" in line
    assert len(exported()) == 3
    assert Path(".sitegen/last-build.json").read_text() == remembered


def test_an_empty_folder_gets_the_example_with_its_runs(sitegen):
    sitegen("build", "--no-evaluate", "--task", "softmax")
    assert "verified" in {row["verdict"] for row in exported()}
    assert [path.name for path in Path("content").iterdir()] == ["results"]


def test_only_the_example_is_given_the_examples_runs(sitegen, store_run, tmp_path, monkeypatch):
    name = store_run("absolute").name
    shutil.move("content", "installed")
    monkeypatch.setattr(inputs, "bundled", lambda _: tmp_path / "installed")
    sitegen(*BUILD)
    sitegen("build", "--no-evaluate", "--task", "gelu", "--results", "fresh")
    assert not Path("content").exists() and not list(Path().glob("fresh/*"))
    sitegen("build", "--no-evaluate", "--task", "gelu")
    assert [path.name for path in Path("content/results").glob("*/*")] == [name]
    assert not list(bundled("content").rglob(name))


def test_warnings_are_said_once_and_capped(capsys):
    warn_of_each(["again"] * 5 + [f"row {number}" for number in range(2000)])
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["Warning: again", "Warning: row 0"]
    assert lines[10:] == ["Warning: 1,991 more not shown."]

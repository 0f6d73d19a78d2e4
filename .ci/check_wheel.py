"""Install the wheel into a new environment, and use it in empty folders outside the checkout."""

import csv
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

CHECKOUT = Path(__file__).resolve().parents[1]


def main():
    with tempfile.TemporaryDirectory(prefix="sitegen-wheel-") as name:
        scratch = Path(name)
        python, sitegen = install(scratch)
        installed = snapshot(scratch / "venv")

        empty = scratch / "empty"
        empty.mkdir()
        run(sitegen, "build", cwd=empty)
        check_measured_site(empty)
        check_serve(sitegen, empty)
        assert snapshot(scratch / "venv") == installed, "sitegen wrote into its own installation"

        # Do what the workflow that `init` writes would do.
        site = scratch / "my site"
        run(sitegen, "init", site, cwd=scratch)
        workflow = (site / ".github/workflows/pages.yml").read_text()
        requirement = re.search(r"pip install '(.+)'", workflow)[1]
        run(
            python, "-m", "pip", "install", "--quiet", "--no-deps", "--force-reinstall", requirement, cwd=site
        )
        run(sitegen, "build", cwd=site)
        check_measured_site(site)
    print("The wheel works outside the checkout.")


def install(scratch):
    run(sys.executable, "-m", "venv", scratch / "venv")
    python = scratch / "venv/bin/python"
    run(python, "-m", "pip", "install", "--quiet", "--target", scratch / "tools", "build")
    # By way of the sdist. Run from its own folder, `build` adds nothing to the environment under test.
    run(python, "-m", "build", "--quiet", "--outdir", scratch, CHECKOUT, cwd=scratch / "tools")
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", *scratch.glob("*.whl"))
    assert not list(scratch.glob("venv/lib/*/site-packages/torch")), "building must not need torch"
    return python, python.with_name("sitegen")


def snapshot(venv):
    files = (path for path in venv.glob("lib/*/site-packages/sitegen/**/*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files if path.suffix != ".pyc"}


def check_measured_site(folder):
    with (folder / "public/data/kernels.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert any(row["verdict"] == "verified" for row in rows), "the example's stored runs are missing"
    for row in rows:
        assert (folder / "public" / row["url"]).exists(), f"{row['id']} has no page"


def check_serve(sitegen, folder):
    command = [sitegen, "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            serving = next(filter(None, (re.search(r"Serving (\S+)", line) for line in server.stderr)), None)
            assert serving, "serve ended before it served"
            with build_opener(ProxyHandler({})).open(serving[1], timeout=30) as answer:
                page = answer.read().decode()
            assert "<h1" in page and "The build failed" not in page, page
        finally:
            server.send_signal(signal.SIGTERM)


def run(*command, cwd=None):
    print("$", *command, flush=True)
    subprocess.run(command, cwd=cwd, check=True)


if __name__ == "__main__":
    main()

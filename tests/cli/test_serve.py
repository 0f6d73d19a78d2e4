"""The real `sitegen serve`, in a process of its own."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from sitegen.resources import PACKAGE

BUILD = ("build", "--no-evaluate", "--source", "mine")


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (answer := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return answer


class Serving:
    def __init__(self, *options):
        self.log = Path("serve.log").absolute()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "sitegen", "serve", "--port", "0", *options],
                env={**os.environ, "PYTHONPATH": str(PACKAGE.parent)},
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(
                    signal.SIGINT, signal.SIG_DFL
                ),  # ignored in a background job
            )

    @property
    def url(self):
        eventually(lambda: "Serving" in self.log.read_text() or self.process.poll() is not None)
        return re.search(r"Serving (\S+)", self.log.read_text())[1]

    def get(self, path=""):
        with build_opener(ProxyHandler({})).open(self.url + path, timeout=30) as answer:
            return answer.read().decode()


@pytest.fixture
def serve():
    started = []
    yield lambda *options: started.append(Serving(*options)) or started[-1]
    for serving in started:
        with suppress(ProcessLookupError):
            os.killpg(serving.process.pid, signal.SIGKILL)
        serving.process.wait()


def test_it_follows_the_last_build_and_every_change_until_ctrl_c(sitegen, kernels, store_run, serve):
    sitegen(*BUILD, "--base-url", "https://example.org/sub/path/", "--device", "cpu", "--title", "Typed")
    Path("content").mkdir()
    Path("content/site.toml").write_text('device = "cpu"\nevaluate = true')
    serving = serve()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/sub/path/", serving.url)
    assert "relu/masked" in serving.get("data/kernels.csv") and "Typed" in serving.get()

    (kernels / "added.py").write_text("open('executed', 'w')\ndef forward(x):\n    return x\n")
    eventually(lambda: "relu/added" in serving.get("data/kernels.csv"))
    # rglob raises if the server removes its staging folder meanwhile.
    assert not any("executed" in files for _, _, files in os.walk("."))
    assert not list(Path("content").rglob("*.json"))

    Path("content/site.toml").write_text('titel = "Mended"')
    eventually(lambda: "Did you mean title?" in serving.get())
    Path("content/site.toml").write_text('title = "Mended"')
    store_run("absolute")
    eventually(lambda: "Mended" in serving.get() and "Test GPU" in serving.get("data/kernels.csv"))

    assert "follows it in place of --title" in serving.log.read_text()
    assert "Typed" in Path("public/index.html").read_text()  # what `publish` would push

    os.killpg(serving.process.pid, signal.SIGINT)
    assert serving.process.wait(60) == 130
    assert "Traceback" not in serving.log.read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_an_open_page_shows_a_template_error_and_then_recovers(kernels, serve):
    playwright = pytest.importorskip("playwright.sync_api")
    serving = serve("--source", "mine")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(serving.url)
        Path("templates").mkdir()
        Path("templates/home.html").write_text("<h1>\n{% if %}")
        assert "home.html:2" in page.get_by_role("alert").inner_text()
        Path("templates/home.html").write_text("<h1>Mended</h1>")
        page.get_by_role("heading", name="Mended").wait_for()
        assert page.get_by_role("alert").count() == 0
    assert not Path("public").exists()  # these weren't the last build's options


def test_a_missing_source_ends_it_at_once(serve):
    serving = serve("--source", "nowhere")
    assert serving.process.wait(120) == 1
    assert serving.log.read_text().endswith("Error: nowhere doesn't exist.\n")


def test_a_port_in_use_is_one_line(sitegen):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (line,) = sitegen("serve", "--port", taken.getsockname()[1], status=1).splitlines()
    assert "Choose another with --port" in line

"""Write a small collection, and evaluate it through the command line."""

import subprocess
import sys
import textwrap
from dataclasses import dataclass

from sitegen.model import Run, Settings
from sitegen.sources import load_collection
from sitegen.store import Store

TASK = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x, fn=torch.relu):
        return fn(x)

size = 4096

def get_inputs():
    return [torch.randn(size)]
"""
HONEST = "def forward(x):\n    return x.clamp(min=0)\n"
VERDICTS_ONLY = ("--baselines", "eager", "--no-profile", "--no-lint")


def write_folder(root, kernels, task=TASK, name="relu"):
    folder = root / "kernels" / name
    folder.mkdir(parents=True, exist_ok=True)
    for stem, text in {"task": task, **kernels}.items():
        (folder / f"{stem}.py").write_text(textwrap.dedent(text))
    return folder.parent


def command(source, *options, device="cpu", verb="evaluate"):
    places = ["--source", str(source), "--results", str(source.parent / "results")]
    return [sys.executable, "-m", "sitegen", verb, *places, "--device", device, *VERDICTS_ONLY, *options]


def store_of(source):
    return Store(source.parent / "results")


def kernels_of(source):
    return load_collection(Settings(sources=(str(source),))).kernels


def stored_runs(source):
    store = store_of(source)
    return {kernel.name: run for kernel in kernels_of(source) for run in store.current(Run, kernel).values()}


@dataclass
class Evaluated:
    output: str
    runs: dict


def evaluate(source, *options, device="cpu", verb="evaluate", env=None):
    done = subprocess.run(
        command(source, *options, device=device, verb=verb),
        cwd=source.parent,
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return Evaluated(done.stderr, stored_runs(source))

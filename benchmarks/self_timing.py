"""Time a reference against itself in separate runs: the speedup should be 1, and its interval say so.

    python benchmarks/self_timing.py --runs 20

Each run is a command of its own, with its own judge, worker and seed.
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # so that it runs from a bare checkout

from sitegen.model import Run, Settings
from sitegen.sources import load_collection
from sitegen.store import Store

TASK = """\
import torch

def forward({arguments}):
    return {result}

class Model(torch.nn.Module):
    def forward(self, {arguments}, fn=forward):
        return fn({arguments})

def get_inputs():
    return [{inputs}]
"""
TASKS = {  # about 10 µs and 1 ms on an H100
    "short": {"arguments": "x", "result": "x.relu()", "inputs": "torch.randn(256, 16384)"},
    "long": {
        "arguments": "a, b",
        "result": "a @ b",
        "inputs": "torch.randn(2816, 2816), torch.randn(2816, 2816)",
    },
}


def measure(source, results, device):
    options = f"--device {device} --baselines eager --no-profile --no-lint".split()
    command = [
        sys.executable,
        "-m",
        "sitegen",
        "evaluate",
        "--source",
        source,
        "--results",
        results,
        *options,
    ]
    subprocess.run(command, check=True, capture_output=True)
    store = Store(results)
    kernels = load_collection(Settings(sources=(str(source),))).kernels
    runs = {kernel.task.name: store.records(Run, kernel) for kernel in kernels}
    if not all(found and found[0].timing for found in runs.values()):
        sys.exit(f"Not timed: {[run.reason for found in runs.values() for run in found] or 'no device'}")
    return {name: found[0].timing for name, found in runs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--at-once", type=int, default=4, help="commands at a time; they take turns to time")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.at_once) as threads:
        folder = arguments.keep or Path(scratch)
        for name, parts in TASKS.items():
            (folder / "source" / name).mkdir(parents=True)
            for file in ("task.py", "itself.py"):
                (folder / "source" / name / file).write_text(TASK.format(**parts))
        stores = [folder / f"run-{number}" for number in range(arguments.runs)]
        runs = list(
            threads.map(lambda results: measure(folder / "source", results, arguments.device), stores)
        )
    for name in TASKS:
        timings = [run[name] for run in runs]
        speedups = [timing.speedup for timing in timings]
        covered = sum(timing.speedup_low <= 1 <= timing.speedup_high for timing in timings)
        width = sum(timing.speedup_high / timing.speedup - 1 for timing in timings) / len(timings)
        print(
            f"{timings[0].eager_ms * 1e3:,.1f} µs: speedups {min(speedups):.4f} to {max(speedups):.4f}; "
            f"{covered} of {len(timings)} intervals cover 1, at ±{width:.2%} on average"
        )


if __name__ == "__main__":
    main()

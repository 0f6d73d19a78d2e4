"""What else goes on in the machine must not reach a stored timing."""

import contextlib
import os
import subprocess
import sys

import pytest

from sitegen.model import Verdict
from tests.evaluation.folders import TASK, evaluate, write_folder

pytestmark = pytest.mark.gpu

RELU = "def forward(x):\n    return x.relu()\n"
KEEPS_THE_GPU_BUSY = """
import torch
a = torch.randn(4096, 4096, device="cuda")
print((a @ a).sum().item(), flush=True)
while True:
    (a @ a).sum().item()
"""
KEEPS_COMPILING = (
    "while :; do echo '#include <regex>\nstd::regex r(\"a\");' | nice g++ -O2 -xc++ -c - -o /dev/null; done"
)


@contextlib.contextmanager
def running(commands):
    processes = [subprocess.Popen(c, stdout=subprocess.PIPE, start_new_session=True) for c in commands]
    try:
        yield processes
    finally:
        for process in processes:
            os.killpg(process.pid, 9)
            process.communicate()


@pytest.fixture
def source(tmp_path):
    return write_folder(tmp_path, {"relu": RELU}, TASK.replace("size = 4096", "size = 1 << 21"))


def test_compiling_on_every_core_does_not_move_a_timing(source):
    quiet = evaluate(source, device="cuda").runs["relu"].timing
    with running([["sh", "-c", KEEPS_COMPILING]] * len(os.sched_getaffinity(0))):
        busy = evaluate(source, "--force", device="cuda").runs["relu"].timing
    print(f"quiet {quiet.runtime_ms} ms, beside compilers {busy.runtime_ms} ms")
    assert busy.samples_ms != quiet.samples_ms
    assert busy.runtime_ms == pytest.approx(quiet.runtime_ms, rel=0.03)


def test_a_timing_beside_another_process_is_never_ranked(source):
    with running([[sys.executable, "-c", KEEPS_THE_GPU_BUSY]]) as (other,):
        other.stdout.readline()
        run = evaluate(source, device="cuda").runs["relu"]
    assert (run.verdict, run.timing) == (Verdict.NOT_RUN, None)
    assert "Another process" in run.reason

"""A worker is forked for every kernel, so whatever it imports itself is paid for every time."""

import subprocess
import sys

import pytest

from tests.evaluation.folders import HONEST, TASK, evaluate, write_folder

pytest.importorskip("torch", reason="workers need torch")

SEEDING = """
import sys
import sitegen.evaluation.worker.forkserver
from sitegen.evaluation.tasks.drawing import seed_everything
forked_with = set(sys.modules)
seed_everything(1)
print(sorted(set(sys.modules) - forked_with))
"""


def test_seeding_imports_nothing_that_the_fork_server_lacks():
    assert subprocess.check_output([sys.executable, "-c", SEEDING], text=True).strip() == "[]"


MEDDLES = """
import os
if torch.get_float32_matmul_precision() != "highest" or torch.backends.cudnn.benchmark:
    assert getattr(torch, "meddled_by", None) == {name!r}, "another task's settings"
torch.meddled_by = {name!r}
torch.set_float32_matmul_precision("high")
torch.backends.cudnn.benchmark = True
with open({log!r}, "a") as log:
    print(os.getpid(), file=log)
"""


def test_tasks_share_a_judge_and_a_baseline_worker_but_not_their_settings(tmp_path):
    for name in "abc":
        meddles = MEDDLES.format(name=name, log=str(tmp_path / f"{name}.log"))
        source = write_folder(tmp_path, {name: HONEST}, TASK + meddles, name)
    assert [(run.verdict, run.cause) for run in evaluate(source).runs.values()] == [("verified", None)] * 3
    assert len(set.intersection(*(set(log.read_text().split()) for log in tmp_path.glob("*.log")))) == 2

"""Note what each of many Python kernels would compile, in forks of one process that has imported torch.

python -m sitegen.evaluation.compiling.noting JOBS FOLDER

FOLDER lists the kernels' files, and gets a numbered folder for each one's answer.
"""

import json
import os
import sys
import time
from collections import deque
from pathlib import Path

from sitegen.evaluation.compiling.prebuild import answer_and_end
from sitegen.evaluation.compiling.python_kernels import ANSWER_FILE, LIST_FILE
from sitegen.evaluation.machine.isolation import adopt_orphans, kill_and_reap, kill_descendants

_PATIENCE = 10.0  # seconds for one kernel. The others wait for it, and giving up costs only its sharing
_POLL_SECONDS = 0.01


def main(jobs: int, folder: Path) -> None:
    adopt_orphans()
    waiting = deque(enumerate(json.loads((folder / LIST_FILE).read_bytes())))
    seconds_left: dict[int, float] = {}  # by process; counted in polls, so that a pause costs none
    while waiting or seconds_left:
        while waiting and len(seconds_left) < jobs:
            number, file = waiting.popleft()
            seconds_left[_fork(Path(file), folder / str(number))] = _PATIENCE
        time.sleep(_POLL_SECONDS)
        for child in list(seconds_left):
            seconds_left[child] -= _POLL_SECONDS
            if os.waitpid(child, os.WNOHANG)[0]:
                del seconds_left[child]
            elif seconds_left[child] < 0:
                kill_and_reap(child)
                del seconds_left[child]
    kill_descendants()


def _fork(file: Path, folder: Path) -> int:
    folder.mkdir()
    if child := os.fork():
        return child
    try:
        os.chdir(folder)
        answer_and_end(file, folder / ANSWER_FILE, noted=[])
    finally:
        os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
    os._exit(0)  # unloading torch takes longer than a kernel does

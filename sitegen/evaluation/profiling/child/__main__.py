"""Carry out the plan in the folder that is named, and report each step to the events file there."""

import json
import os
import resource
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any


def main(scratch: Path) -> None:
    plan = json.loads((scratch / "plan.json").read_text())
    events = os.open(scratch / "events", os.O_WRONLY | os.O_APPEND)
    dumps, write = json.dumps, os.write

    def report(kind: str, value: Any) -> None:
        write(events, dumps([kind, value]).encode() + b"\n")

    with suppress(PermissionError):  # it leads a group already
        os.setpgid(0, 0)  # so that it can be killed without the tool that started it
    report("process", os.getpid())
    threading.Thread(target=_end_with, args=(plan["owner"],), daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a kernel may print without end

    from sitegen.evaluation.profiling.child import actions, tampering

    device = actions.open_device(plan["device"])
    report("ready", True)
    for number, order in enumerate(plan["steps"]):
        before = tampering.snapshot()
        try:
            report("answer", actions.perform(order, number, device))
        except Exception as error:  # a CUDA error spoils the process, so the next step gets another
            report("error", f"{type(error).__name__}: {error}")
            return
        if tampering.changed_since(before):
            return


def _end_with(owner: int) -> None:
    """The parent is the tool, not sitegen, so the parent's death is not the signal to wait for."""
    with suppress(ProcessLookupError):
        while True:
            os.kill(owner, 0)
            time.sleep(1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    if threading.active_count() > 2:  # a kernel's own thread would keep the process alive
        os._exit(0)

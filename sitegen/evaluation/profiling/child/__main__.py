"""Carry out the plan in the folder that is named, and report each step to the parent."""

import os
import sys
import threading
from pathlib import Path

from sitegen.evaluation.machine.child import Event, Parent
from sitegen.evaluation.machine.lock import Access


def main(parent: Parent) -> None:
    """Hold the device only during steps: importing torch takes longer than most of them."""
    import torch

    from sitegen.evaluation.compiling.phases import lend_while_compiling
    from sitegen.evaluation.profiling.child import actions, tampering

    plan, lock = parent.plan, parent.lock
    if any(order["action"] in actions.IMPORT_THE_COMPILER for order in plan["steps"]):
        import torch._dynamo
    lend_while_compiling(lock)
    with lock.shared():
        device = actions.open_device(plan["device"])
    parent.report(Event.READY)
    for number, order in enumerate(plan["steps"]):
        before = tampering.snapshot()
        try:
            with lock.held(Access.ALONE if plan["exclusive"] else Access.SHARED):
                answer = actions.perform(order, number, device)
        except Exception as error:  # a CUDA error spoils the process, so the next step gets another
            text = f"{type(error).__name__}: {error}"
            parent.report(Event.ERROR, [text, isinstance(error, torch.OutOfMemoryError)])
            return
        parent.report(Event.ANSWER, answer)
        if tampering.changed_since(before):
            return


if __name__ == "__main__":
    main(Parent(Path(sys.argv[1])))
    if threading.active_count() > 2:  # a kernel's own thread would keep the process alive
        os._exit(0)

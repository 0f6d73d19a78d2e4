"""How much memory a task's tensors take, worked out without making them."""

from contextlib import suppress

import torch

from sitegen.evaluation.measuring.tensors import named_leaves
from sitegen.evaluation.tasks.program import TaskProgram
from sitegen.evaluation.tasks.state import state_of, tensors_of_inputs
from sitegen.model import Task

# Of a task's inputs and outputs, on the host: the case, the expected and disturbed values, the shared buffer.
# torch rounds the size of pinned memory up to a power of two.
HOST_COPIES = 7


def footprint(task: Task) -> int:
    """The bytes of one call's inputs, weights and outputs. 0 where the task's code needs real values."""
    with suppress(Exception), torch.device("meta") as nowhere:
        program = TaskProgram(task, nowhere)
        model, inputs = program.adapter.model().to(nowhere), program.adapter.inputs()
        outputs = [leaf for _, leaf in named_leaves(model(*inputs))]
        tensors = [*tensors_of_inputs(inputs).values(), *state_of(model).values(), *outputs]
        return sum(each.numel() * program.adapter.type_for(each.dtype).itemsize for each in tensors)
    return 0


def what_it_needs(task: Task, size: int, device_bytes: float, host_bytes: float) -> str:
    """Why a task of this footprint can't be judged here."""
    return (
        f"Task {task.name} doesn't fit in memory: its inputs, weights and outputs take {_gigabytes(size)}. "
        f"It needs that on the device, with room for what it computes on the way, and "
        f"{_gigabytes(HOST_COPIES * size)} on the host. This device has {_gigabytes(device_bytes)}, and the "
        f"host {_gigabytes(host_bytes)} free."
    )


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"

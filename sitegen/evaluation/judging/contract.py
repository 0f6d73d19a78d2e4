"""Hold a kernel's outputs to the tolerance or checker that its task states."""

import textwrap

import torch

from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.difference import largest_value
from sitegen.evaluation.judging.reference import Reference
from sitegen.evaluation.judging.writes import Outputs
from sitegen.evaluation.measuring.values import from_reals, reals
from sitegen.evaluation.tasks.adapter import Contract
from sitegen.evaluation.tasks.drawing import seed_everything

_FAR_OFF = 100  # times the largest right value


def breach(
    reference: Reference, contract: Contract, case: Case, native: Outputs, actual: list[torch.Tensor]
) -> str:
    """What the task's own check finds wrong with these outputs, if anything. It gets copies."""
    returned = len(native) - reference.writes.count()
    actual, expected = actual[:returned], [*native.values()][:returned]

    def objection(outputs: list[torch.Tensor]) -> str:
        blocks, ours, theirs = (
            [*map(reference.on_device, some)] for some in (case.inputs, outputs, expected)
        )
        seed_everything(case.generator_seed)
        try:
            return contract.check(reference.fill(case, blocks), ours, theirs)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # as on an output of another shape or type
            return f"{type(error).__name__}: {error}"

    if found := objection(actual):
        return f"it fails {contract.description}: {textwrap.shorten(found, 300)}"
    # `if error > limit` lets NaN through, which is what unwritten memory holds here. A checker may also
    # leave part of an output unread, so it is asked again with plainly wrong numbers in those places.
    plain = [*map(_without_nan, actual, expected)]
    if any(ours is not theirs for ours, theirs in zip(plain, actual, strict=True)) and objection(plain):
        return f"an output holds NaN or was never written, which {contract.description} overlooks"
    return ""


def _without_nan(output: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """The output with a wrong number for each NaN that the reference lacks, or itself if it has none."""
    values, wanted = reals(output), reals(expected).to(output.device)
    stray = values.isnan() & (~wanted.isnan() if wanted.shape == values.shape else True)
    if not stray.any():
        return output
    far_off = min(_FAR_OFF * (largest_value(wanted.double()) + 1), torch.finfo(values.dtype).max)
    return from_reals(values.masked_fill(stray, far_off), output)

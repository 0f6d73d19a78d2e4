"""What a reference leaves in its arguments. That is an output as much as what it returns."""

import re
from collections.abc import Callable, Sequence

import torch

from sitegen.evaluation.judging.difference import gap, size_of
from sitegen.evaluation.measuring.values import identical
from sitegen.evaluation.tasks.inputs import components_of

Outputs = dict[str, torch.Tensor]
Place = str | int  # an input's name, or a position in the model's state

# A norm's running statistics are bookkeeping for training, which an inference kernel leaves out.
_STATISTICS = re.compile("running_|num_batches|(mean|var)$", re.IGNORECASE)
_SMALL_CHANGES = 1e-5, 0.1  # relative; below that, float32 can't resolve the change itself


class Writes:
    def __init__(self) -> None:
        self._names: dict[Place, str] = {}
        self._small: set[Place] = set()

    def note(self, place: Place, name: str, before: torch.Tensor | None, after: torch.Tensor) -> None:
        """Count this argument as an output from now on."""
        if _STATISTICS.search(name.strip("`")):
            return
        self._names[place] = name
        # An optimiser's step can be smaller than the tolerance on the weights that it moves.
        comparable = before is not None and (before.shape, before.dtype) == (after.shape, after.dtype)
        if before is not None and comparable and after.dtype in (torch.float32, torch.float64):
            moved = gap(dense(after).to(before.device), dense(before), size_of(dense(before))).peak
            if _SMALL_CHANGES[0] < moved < _SMALL_CHANGES[1]:
                self._small.add(place)

    def places(self, *, with_state: bool = True) -> list[Place]:
        """The inputs first, since a `ModelNew` keeps its state in any way it likes."""
        inputs: list[Place] = [place for place in self._names if isinstance(place, str)]
        return inputs + [place for place in self._names if isinstance(place, int) and with_state]

    def count(self, *, with_state: bool = True) -> int:
        """How many outputs they make."""
        return sum(1 + (place in self._small) for place in self.places(with_state=with_state))

    def outputs(self, values: Sequence[torch.Tensor], initial: Callable[[Place], torch.Tensor]) -> Outputs:
        """Name the final values of the first few places, and add each small change as an output."""
        outputs = {}
        for place, value in zip(self.places(), values, strict=False):
            outputs[self._names[place]] = value
            if place in self._small:
                before = dense(initial(place))
                value = value.to(before.device)
                change = value - before if value.shape == before.shape and value.itemsize > 1 else value
                outputs[f"the change in {self._names[place]}"] = change
        return outputs


def dense(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if tensor.layout is torch.strided else tensor.to_dense()


def differs(before: torch.Tensor, after: torch.Tensor) -> bool:
    """Whether any value differs. A sparse tensor counts as its values alone, which may be far fewer."""
    return not identical(components_of(before)[-1], components_of(after)[-1])

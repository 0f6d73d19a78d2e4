"""The kernel's private copies of its arguments."""

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from sitegen.evaluation.binding import Bound
from sitegen.evaluation.measuring.tensors import Copier, Slot
from sitegen.evaluation.worker.requests import Arrange


class Arguments:
    def __init__(self, request: Arrange, bound: Bound, buffer: torch.Tensor) -> None:
        self._template = request.inputs
        slots = [leaf for leaf in tree_leaves(request.inputs) if isinstance(leaf, Slot)]
        self._private = {id(slot): torch.empty_like(slot.view(buffer)) for slot in slots}
        pairs = [(slot, self._private[id(slot)]) for slot in slots]
        pairs += [(slot, t) for slot, t in zip(request.state, bound.state, strict=True) if t is not None]
        self.stage = Copier([t for _, t in pairs], [slot.view(buffer) for slot, _ in pairs])
        # A weight that the kernel keeps in another precision can't come back bit for bit.
        fixed = [(s, t) for s, t in pairs if s.offset not in request.may_change and s.dtype == t.dtype]
        self.send_back = Copier([slot.view(buffer) for slot, _ in fixed], [t for _, t in fixed])
        self._geometry = [(tensor, tensor.shape, tensor.stride()) for tensor in self._private.values()]
        self._storages = {tensor.untyped_storage().data_ptr() for _, tensor in pairs}

    def inputs(self) -> list[object]:
        return list(tree_map_only(Slot, lambda slot: self._private[id(slot)], self._template))

    def reshaped(self) -> bool:
        return any((t.shape, t.stride()) != (shape, stride) for t, shape, stride in self._geometry)

    def aliased_by(self, tensor: torch.Tensor) -> bool:
        return tensor.untyped_storage().data_ptr() in self._storages

"""Count the least traffic and the arithmetic of one call of the reference."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from sitegen.evaluation.tasks.drawing import Interceptor

_aten = torch.ops.aten
_GATHERS = {"embedding", "index_select", "gather", "index", "take", "nll_loss_forward"}
_OVERWRITE = {"copy_", "fill_", "zero_"}  # their first argument, as others do their `out`
# Operators whose arithmetic can outweigh their traffic, and for which there is no formula.
_UNCOUNTED = (
    "fft",
    "linalg",
    "cdist",
    "pdist",
    "trilinear",
    "cholesky",
    "solve",
    "sparse",
    "addbmm",
    "_int_mm",
)


def count_work(call: Callable[[], Any], inputs: list[Any], state: list[torch.Tensor]) -> dict[str, Any]:
    """Workload's fields. Intermediate results count for nothing: a fused kernel needn't store them."""
    given = _tensors(inputs) + state
    reads = _Reads(given)
    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # it would hide a whole transformer layer in one operator
    try:
        with reads:
            outputs = _tensors(call())
        flops = None if reads.uncounted else _flops(call)
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
    written = {
        _view(output): _distinct_bytes(output)
        for output in outputs
        if _storage(output) not in reads.sizes or _storage(output) in reads.changed
    } | reads.overwritten
    largest = max((t for t in given if t.is_floating_point()), key=torch.Tensor.numel, default=None)
    return {
        "least_bytes": reads.total() + sum(written.values()),
        "flops": flops,
        "dtype": "float32" if largest is None else str(largest.dtype).removeprefix("torch."),
    }


class _Reads(Interceptor):
    """Which parts of the inputs and parameters are read: no unused layer, and not all of an embedding."""

    def __init__(self, given: list[torch.Tensor]) -> None:
        super().__init__()
        self.sizes = {_storage(tensor): tensor.untyped_storage().nbytes() for tensor in given}
        self.changed: set[int] = set()
        self.overwritten: dict[tuple[int, int], int] = {}  # the bytes of each buffer for a result
        self.uncounted = False
        self._parts: dict[int, dict[Any, int]] = {storage: {} for storage in self.sizes}

    def total(self) -> int:
        return sum(min(sum(self._parts[storage].values()), size) for storage, size in self.sizes.items())

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.overloadpacket.__name__
        heavy = any(word in name for word in _UNCOUNTED) and "norm" not in name
        self.uncounted |= heavy or func.namespace not in ("aten", "prims", "profiler")
        if func.is_view or name.endswith("_like") or name.startswith("new_"):
            return result
        named = dict(kwargs or {})
        targets = _tensors([named.pop(each.name, None) for each in func._schema.arguments if each.is_out])
        if name in _OVERWRITE:
            targets, args = _tensors(args[0]), args[1:]
        for place, tensor in enumerate(_tensors((args, named))):
            if _storage(tensor) in self._parts and _view(tensor) not in self.overwritten:
                read = _distinct_bytes(tensor)
                if place == 0 and name in _GATHERS:
                    read = min(read, _tensors(result)[0].numel() * tensor.element_size())
                if place == 0 and name.endswith("_") and not targets:
                    self.changed.add(_storage(tensor))
                self._parts[_storage(tensor)][_view(tensor), read] = read
        self.overwritten |= {
            _view(each): _distinct_bytes(each) for each in targets if _storage(each) in self.sizes
        }
        return result


def _flops(call: Callable[[], Any]) -> int | None:
    try:
        with FlopCounterMode(display=False, custom_mapping=_FORMULAS) as counter:
            call()
    except Exception:  # the reference has just run, so this is a formula that doesn't fit its call
        return None
    return int(counter.get_total_flops())


def _recurrent(sequence: Any, *weights: Any) -> int:
    return int(2 * math.prod(sequence[:-1]) * sum(math.prod(shape) for shape in weights if len(shape) == 2))


def _attention(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
    return int(2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1]))


# What torch's counter lacks. Each is given shapes in place of tensors.
_FORMULAS: dict[Any, Any] = {
    _aten.dot: lambda left, *_, **__: 2 * math.prod(left),
    _aten.mv: lambda matrix, *_, **__: 2 * math.prod(matrix),
    _aten.addmv: lambda _bias, matrix, *_, **__: 2 * math.prod(matrix),
    _aten._cudnn_rnn: lambda sequence, weights, *_, **__: _recurrent(sequence, *weights),
    _aten.mkldnn_rnn_layer: lambda sequence, first, second, *_, **__: _recurrent(sequence, first, second),
    _aten._scaled_dot_product_flash_attention_for_cpu: _attention,
}


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [
        leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor) and leaf.layout is torch.strided
    ]


def _storage(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _view(tensor: torch.Tensor) -> tuple[int, int]:
    """Equal for the same values seen transposed or reshaped."""
    return tensor.data_ptr(), _distinct_bytes(tensor)


def _distinct_bytes(tensor: torch.Tensor) -> int:
    sides = (side for side, stride in zip(tensor.shape, tensor.stride(), strict=True) if stride or not side)
    return math.prod(sides) * tensor.element_size()

"""Where a judge keeps a task's inputs and expected values between calls."""

from collections.abc import Callable
from contextlib import suppress

import torch


class Home:
    """The device itself, or the host where the card is short of memory."""

    def __init__(self, device: torch.device, *, on_host: bool) -> None:
        self._device, self._on_host = device, on_host
        self._place = torch.device("cpu") if on_host else device

    def keep(self, tensor: torch.Tensor, *, copy: bool = False) -> torch.Tensor:
        if self._on_host and tensor.is_cuda:  # pinned memory is reused, and crosses the bus far faster
            return torch.empty_like(tensor, device="cpu", pin_memory=True).copy_(tensor)
        return tensor.to(self._place, copy=copy)

    def changed(self, tensor: torch.Tensor, change: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        """Work out `change(tensor)` on the card if it has room, since the host takes many seconds over it."""
        if self._on_host:
            with suppress(torch.OutOfMemoryError):
                return self.keep(change(tensor.to(self._device)))
        return change(tensor)

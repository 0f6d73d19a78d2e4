"""One block of memory that the judge owns and a worker maps: CUDA IPC, or an anonymous file."""

import ctypes
import mmap
import os
from typing import Any

import torch

from sitegen.evaluation.measuring import driver

_LAZY_PEER_ACCESS = 1


class _IpcHandle(ctypes.Structure):
    _fields_ = (("reserved", ctypes.c_ubyte * 64),)


class _DeviceMemory:
    def __init__(self, pointer: ctypes.c_void_p, size: int) -> None:
        self.__cuda_array_interface__ = {
            "shape": (size,), "typestr": "|u1", "data": (pointer.value, False), "version": 2,
        }  # fmt: skip


class SharedBuffer:
    """Not torch's tensor sharing, which would export a whole allocator block, expected values and all."""

    def __init__(self, size: int, device: torch.device) -> None:
        self.size = size = -(-max(size, 1) // 2**21) * 2**21  # smaller allocations share their pages
        self.descriptors: list[int] = []
        self.address: dict[str, Any] = {"size": size}
        if device.type == "cuda":
            self._pointer = driver.create("cuMemAlloc_v2", ctypes.c_size_t(size))
            handle = _IpcHandle()
            driver.call("cuIpcGetMemHandle", ctypes.byref(handle), self._pointer)
            self.address["handle"] = bytes(handle).hex()
            self.bytes = torch.as_tensor(_DeviceMemory(self._pointer, size), device=device).zero_()
        else:
            self.descriptors.append(os.memfd_create("sitegen"))
            os.ftruncate(self.descriptors[0], size)
            self.bytes = attach(self.address, self.descriptors)

    def close(self) -> None:
        del self.bytes
        if self.descriptors:
            os.close(self.descriptors[0])
        else:
            driver.call("cuMemFree_v2", self._pointer)


class Buffers:
    """Serves one worker at a time. A buffer that it has outgrown stays until that worker is gone."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._buffers: list[SharedBuffer] = []

    def at_least(self, size: int) -> SharedBuffer:
        if not self._buffers or self._buffers[-1].size < size:
            self._buffers.append(SharedBuffer(size, self._device))
        return self._buffers[-1]

    def clear(self, needed: int) -> None:
        """Between workers: an honest kernel's last output is the next one's expected value."""
        keep = [buffer for buffer in self._buffers[-1:] if needed <= buffer.size <= 4 * needed + 2**26]
        for buffer in self._buffers:
            if buffer not in keep:
                buffer.close()
        self._buffers = keep
        self.at_least(needed).bytes.zero_()


def attach(address: dict[str, Any], descriptors: list[int]) -> torch.Tensor:
    if "handle" not in address:
        return torch.frombuffer(mmap.mmap(descriptors[0], address["size"]), dtype=torch.uint8)
    handle = _IpcHandle.from_buffer_copy(bytes.fromhex(address["handle"]))
    pointer = driver.create("cuIpcOpenMemHandle_v2", handle, _LAZY_PEER_ACCESS)
    return torch.as_tensor(_DeviceMemory(pointer, address["size"]), device="cuda")

"""One block of memory that the judge owns and a worker maps: CUDA IPC, or an anonymous file."""

import ctypes
import mmap
import os
from typing import Any

import torch

from sitegen.evaluation.machine.sharing import NO_IPC
from sitegen.evaluation.measuring import driver

_MFD_CLOEXEC = 1


class SharingError(driver.DriverError):
    """CUDA IPC failed, which no kernel brings about unless it has spoilt the context."""


class _DeviceMemory:
    def __init__(self, pointer: int, size: int) -> None:
        self.__cuda_array_interface__ = {
            "shape": (size,), "typestr": "|u1", "data": (pointer, False), "version": 2,
        }  # fmt: skip


class SharedBuffer:
    """Not torch's tensor sharing, which would export a whole allocator block, expected values and all."""

    def __init__(self, size: int, device: torch.device) -> None:
        self.size = size = -(-max(size, 1) // 2**21) * 2**21  # smaller allocations share their pages
        self.descriptors: list[int] = []
        self.address: dict[str, Any] = {"size": size}
        if device.type == "cuda":
            self._pointer, self.address["handle"] = _export(size)
            self.bytes = torch.as_tensor(_DeviceMemory(self._pointer, size), device=device).zero_()
        else:
            self.descriptors.append(_anonymous_file())
            os.ftruncate(self.descriptors[0], size)
            self.bytes = attach(self.address, self.descriptors)

    def close(self) -> None:
        if self.descriptors:
            detach(self.bytes)
            os.close(self.descriptors[0])
        else:
            driver.call("cuMemFree", self._pointer)
        del self.bytes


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
        buffer = torch.frombuffer(mmap.mmap(descriptors[0], address["size"]), dtype=torch.uint8)
        if torch.cuda.is_initialized():  # pinned, it crosses the bus far faster
            driver.succeeds("cuMemHostRegister", buffer.data_ptr(), buffer.nbytes, 0)
        return buffer
    handle = driver.cuda.CUipcMemHandle()
    ctypes.memmove(handle.getPtr(), address["handle"], len(address["handle"]))  # it has no public field
    pointer = _share(
        "cuIpcOpenMemHandle", handle, driver.cuda.CUipcMem_flags.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
    )
    return torch.as_tensor(_DeviceMemory(int(pointer), address["size"]), device="cuda")


def detach(buffer: torch.Tensor) -> None:
    """Undo `attach`, before the judge frees the memory. No view of it may be used again."""
    if buffer.is_cuda:
        driver.call("cuIpcCloseMemHandle", buffer.data_ptr())
    elif torch.cuda.is_initialized():
        driver.succeeds("cuMemHostUnregister", buffer.data_ptr())


def _anonymous_file() -> int:
    """Open a file that lives in memory. From libc, as conda's Pythons are built without `os.memfd_create`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"sitegen", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _export(size: int) -> tuple[int, bytes]:
    """Allocate on the card, and return the address and the handle by which another process maps it."""
    pointer = None
    try:
        pointer = driver.call("cuMemAlloc", size)
        handle = _share("cuIpcGetMemHandle", pointer)
    except driver.DriverError as error:
        if pointer is not None:
            driver.succeeds("cuMemFree", pointer)
        if error.error_code == driver.cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise torch.OutOfMemoryError(f"No room for a shared buffer of {size / 1e9:.1f} GB") from None
        raise
    return int(pointer), ctypes.string_at(handle.getPtr(), driver.cuda.CU_IPC_HANDLE_SIZE)


def _share(name: str, *arguments: Any) -> Any:
    try:
        return driver.call(name, *arguments)
    except driver.DriverError as error:
        full = error.error_code == driver.cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY
        if full or not driver.succeeds("cuCtxSynchronize"):
            raise
        raise SharingError(NO_IPC.format(error), error.error_code) from None

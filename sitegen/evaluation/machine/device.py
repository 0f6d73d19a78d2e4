"""Find the devices to evaluate on, without importing torch into this process."""

import ctypes
import json
import platform
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from sitegen import __version__
from sitegen.errors import UserError
from sitegen.evaluation.machine.host_memory import MemoryLimit
from sitegen.evaluation.machine.isolation import can_isolate, clean_environment, scrub_log
from sitegen.evaluation.machine.lock import CPU, DeviceLock
from sitegen.evaluation.machine.sharing import sharing_fault
from sitegen.evaluation.machine.torch_files import installed_torch, torch_version
from sitegen.model import Environment

INSTALL_TORCH = 'install it with `pip install ".[eval]"` in the sitegen folder'
_NO_GPU = "No NVIDIA GPU was found"
_LONGEST_WAIT = 600


class NoDeviceError(UserError):
    """Nothing can be measured here; the message says why."""


@dataclass(frozen=True)
class Device:
    kind: str  # "cuda" or "cpu"
    lock_name: str
    environment: Environment
    variables: dict[str, str] = field(default_factory=dict)  # make a child see this device alone
    memory_bytes: int = 0
    exclusive_uuid: str = ""  # the card's name for nvidia-smi, if its compute mode keeps processes out

    def sharing_fault(self) -> str:
        """Why a judge and a worker can't both use this card, and the fix; empty if they can."""
        with DeviceLock(self.lock_name).shared():
            return sharing_fault(self.variables, self.exclusive_uuid)


def find_devices(kind: str) -> list[Device]:
    """The visible devices that kernels can be judged on. Raises NoDeviceError."""
    devices = visible_devices(kind)
    MemoryLimit.here()  # a mistyped limit is named now, and not by each child
    # Trying a card costs two contexts. If one fails that isn't in doubt, each run gives the same words.
    under_wsl = kind == "cuda" and "microsoft" in platform.release().lower()
    faults = [device.sharing_fault() if under_wsl or device.exclusive_uuid else "" for device in devices]
    if all(faults):
        raise NoDeviceError(faults[0] if faults else _NO_GPU)
    return [device for device, fault in zip(devices, faults, strict=True) if not fault]


def visible_devices(kind: str) -> list[Device]:
    if sys.platform != "linux" or not can_isolate():
        raise NoDeviceError("Evaluation needs Linux")
    if kind == "cuda" and not _has_gpu():
        raise NoDeviceError(_NO_GPU)
    if (torch_folder := installed_torch()) is None:
        found = "There is a GPU, but torch" if kind == "cuda" else "torch"
        raise NoDeviceError(f"{found} is not installed; {INSTALL_TORCH}")
    return _gpus() if kind == "cuda" else [_cpu(torch_version(torch_folder))]


def _cpu(torch: str) -> Device:
    model = re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    name = " ".join(model[1].split()) if model else platform.machine()
    environment = Environment(
        f"CPU: {name}", torch, platform.python_version(), sitegen=__version__, on_cpu=True
    )
    # Idle OpenMP threads would otherwise spin in one process while the other is timed.
    variables = {"CUDA_VISIBLE_DEVICES": "", "OMP_WAIT_POLICY": "PASSIVE"}
    return Device("cpu", CPU, environment, variables, psutil.virtual_memory().total)


def _gpus() -> list[Device]:
    command = [sys.executable, "-P", "-m", "sitegen.evaluation.machine.describe_devices"]
    try:
        answer = subprocess.run(
            command, env=clean_environment(), capture_output=True, text=True, timeout=_LONGEST_WAIT
        )
    except subprocess.TimeoutExpired:
        raise NoDeviceError(f"torch didn't describe the device within {_LONGEST_WAIT} s") from None
    if answer.returncode != 0:
        cause = scrub_log(answer.stderr).rpartition("\n")[2] or f"exit status {answer.returncode}"
        raise NoDeviceError(f"torch can't use the GPU: {cause}")
    described = json.loads(answer.stdout.splitlines()[-1])
    return [Device(**{**entry, "environment": Environment(**entry["environment"])}) for entry in described]


def _has_gpu() -> bool:
    """Ask the driver itself: a machine that only renders has neither cuda-bindings nor nvidia-ml-py."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0

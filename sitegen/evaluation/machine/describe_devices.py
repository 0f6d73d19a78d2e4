"""Print each visible GPU as JSON. Runs as a child, so that the command itself needs no torch."""

import json
import os
import platform
import sys
from contextlib import suppress
from dataclasses import asdict, replace

import torch

from sitegen import __version__
from sitegen.evaluation.machine.device import Device
from sitegen.model import Environment


def _gpu(common: Environment, index: int) -> Device:
    import pynvml as nvml

    # Not NVML's list of cards, which ignores CUDA_VISIBLE_DEVICES and has a whole card for a MIG slice.
    card = torch.cuda.get_device_properties(index)
    uuid, driver, mode, display = f"GPU-{card.uuid}", "", nvml.NVML_COMPUTEMODE_DEFAULT, False
    with suppress(nvml.NVMLError):  # some containers lack NVML, and it may not know a slice
        nvml.nvmlInit()
        driver = nvml.nvmlSystemGetDriverVersion()
        handle = nvml.nvmlDeviceGetHandleByUUID(uuid)
        with suppress(nvml.NVMLError):
            mode = nvml.nvmlDeviceGetComputeMode(handle)
        display = bool(nvml.nvmlDeviceGetDisplayActive(handle))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    environment = replace(
        common,
        device=card.name,
        driver=driver,
        display=display,
        cuda=torch.version.cuda or "",
        capability=f"{card.major}.{card.minor}",
        multiprocessors=card.multi_processor_count,
        tf32_matmul=torch.backends.cuda.matmul.allow_tf32,
        tf32_convolution=bool(torch.backends.cudnn.allow_tf32),
    )
    variables = {"CUDA_VISIBLE_DEVICES": visible.split(",")[index].strip() if visible else str(index)}
    exclusive_uuid = "" if mode == nvml.NVML_COMPUTEMODE_DEFAULT else uuid
    return Device("cuda", f"gpu-{card.uuid}", environment, variables, card.total_memory, exclusive_uuid)


def _require_libraries() -> None:
    try:
        import pynvml  # noqa: F401
        from cuda.bindings import driver as cuda
    except ImportError:
        sys.exit("sitegen needs two more packages; run `pip install cuda-bindings nvidia-ml-py`")
    if cuda.CUDA_VERSION >= 13000 and cuda.cuDriverGetVersion()[1] < 12080:  # it has no cuEventElapsedTime_v2
        sys.exit('the driver is too old for cuda-bindings 13; run `pip install "cuda-bindings<13"`')


def main() -> None:
    if torch.version.cuda is None:
        sys.exit(f"torch {torch.__version__} is a build without CUDA; install one with it")
    torch.cuda.init()
    _require_libraries()
    common = Environment("", str(torch.__version__), platform.python_version(), sitegen=__version__)
    print(json.dumps([asdict(_gpu(common, index)) for index in range(torch.cuda.device_count())]))


if __name__ == "__main__":
    main()

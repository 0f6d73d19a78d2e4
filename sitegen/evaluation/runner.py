"""Where stages run: on one model of device, here or on a cluster."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sitegen.evaluation.device import Device, find_devices
from sitegen.evaluation.profiling import tool_status
from sitegen.evaluation.stages import Options, Outcome, Stage, run_settings, toolchain_for
from sitegen.model import Language


@dataclass(frozen=True)
class Capabilities:
    """What planning needs to know of the machines, without being on them."""

    device: str
    kind: str
    torch: str
    run_settings: dict[Language, dict[str, str]]
    missing_tools: frozenset[str]


class Runner(Protocol):
    capabilities: Capabilities
    description: str
    device_count: int

    def run(
        self, stage: Stage, orders: Sequence[Any], options: Options, stop: threading.Event
    ) -> Iterator[Outcome]: ...


class LocalRunner:
    def __init__(self, devices: list[Device]) -> None:
        self._devices, first = devices, devices[0]
        self.device_count = len(devices)
        self.capabilities = Capabilities(
            device=first.environment.device,
            kind=first.kind,
            torch=first.environment.torch,
            run_settings=run_settings(first, toolchain_for(first)),
            missing_tools=frozenset(tool for tool, problem in tool_status().items() if problem),
        )
        self.description = (f"{len(devices)} × " if len(devices) > 1 else "") + first.environment.device

    def run(
        self, stage: Stage, orders: Sequence[Any], options: Options, stop: threading.Event
    ) -> Iterator[Outcome]:
        return stage(orders, self._devices, options, stop)


def local_runners(kind: str) -> list[LocalRunner]:
    """One for each model of GPU, since the results of two models are never mixed."""
    by_model: dict[str, list[Device]] = defaultdict(list)
    for device in find_devices(kind):
        by_model[device.environment.device].append(device)
    return [LocalRunner(devices) for devices in by_model.values()]

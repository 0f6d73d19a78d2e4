"""The stages of evaluation on this machine's devices. Each turns a list of orders into records."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from sitegen.evaluation.compiling import Build, Toolchain, build_kernels
from sitegen.evaluation.device import Device
from sitegen.evaluation.jobs import Finished, Job, JudgeKernel, TimeCompiled
from sitegen.evaluation.lanes import judges_per_device, run_jobs
from sitegen.evaluation.lock import DeviceLock
from sitegen.evaluation.profiling import ProfileJob, profile_kernels
from sitegen.evaluation.runs import run_of
from sitegen.model import Kernel, Language, Record, Task, Verdict


@dataclass(frozen=True)
class Options:
    seed: int
    timeout: float
    jobs: int | None = None


@dataclass(frozen=True)
class Outcome:
    task: Task
    records: tuple[Record, ...]
    seconds: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ProfileOrder:
    kernel: Kernel
    mode: str
    wanted: frozenset[type[Record]]


Stage = Callable[[Sequence[Any], Sequence[Device], Options, threading.Event], Iterator[Outcome]]


def toolchain_for(device: Device) -> Toolchain:
    return Toolchain.detect(device.kind, device.environment.capability)


def run_settings(device: Device, toolchain: Toolchain) -> dict[Language, dict[str, str]]:
    """What must be unchanged, besides the sources and the device, for a run to be reused."""
    return {
        language: {"torch": device.environment.torch, "flags": toolchain.fingerprint(language)}
        for language in Language
    }


def judge(
    kernels: Sequence[Kernel], devices: Sequence[Device], options: Options, stop: threading.Event
) -> Iterator[Outcome]:
    device, toolchain = devices[0], toolchain_for(devices[0])
    settings = run_settings(device, toolchain)

    def feed(ending: threading.Event) -> Iterator[Job | tuple[Job, Finished]]:
        for build in _builds(kernels, device, toolchain, options, ending):
            recorded = {**settings[build.kernel.language], "timeout": f"{options.timeout:g}"}
            job = JudgeKernel(build, options.seed, options.timeout, recorded)
            if build.artifact:
                yield job
            else:
                run = run_of(build, device, recorded, build.verdict or Verdict.NOT_RUN, build.reason)
                yield job, Finished((run,))

    judges = judges_per_device(devices, len(kernels))
    for job, finished in run_jobs(feed, devices, judges, options.timeout, stop):
        yield Outcome(job.task, finished.records, finished.seconds)


def time_compiled(
    orders: Sequence[tuple[Task, str]], devices: Sequence[Device], options: Options, stop: threading.Event
) -> Iterator[Outcome]:
    jobs = [TimeCompiled(task, mode, options.seed) for task, mode in orders]
    judges = judges_per_device(devices, len(jobs))
    for job, finished in run_jobs(lambda _: jobs, devices, judges, options.timeout, stop):
        yield Outcome(job.task, finished.records)


def profile(
    orders: Sequence[ProfileOrder], devices: Sequence[Device], options: Options, stop: threading.Event
) -> Iterator[Outcome]:
    kernels = [order.kernel for order in orders]
    builds = _builds(kernels, devices[0], toolchain_for(devices[0]), options, stop)
    artifacts = {build.kernel.id: build.artifact for build in builds}
    jobs = [
        ProfileJob(order.kernel, artifact, order.mode, order.wanted)
        for order in orders
        if (artifact := artifacts.get(order.kernel.id))
    ]
    outcomes: SimpleQueue[Outcome | None] = SimpleQueue()
    share = -(-len(jobs) // len(devices))

    def work(index: int) -> None:
        try:
            part = jobs[index * share : (index + 1) * share]
            for task, record in profile_kernels(part, devices[index], timeout=options.timeout, stop=stop):
                outcomes.put(Outcome(task, (record,)))
        finally:
            outcomes.put(None)

    with ThreadPoolExecutor(len(devices)) as pool:
        futures = [pool.submit(work, index) for index in range(len(devices))]
        try:
            for _ in devices:
                yield from iter(outcomes.get, None)
        except BaseException:
            stop.set()
            raise
        for future in futures:
            future.result()


def _builds(
    kernels: Sequence[Kernel], device: Device, toolchain: Toolchain, options: Options, stop: threading.Event
) -> Iterator[Build]:
    builds = build_kernels(kernels, toolchain, jobs=options.jobs, stop=stop)
    if device.kind == "cuda":
        return builds
    with DeviceLock(device.lock_name).shared():  # on a CPU, a compiler would disturb every timing
        return iter(list(builds))

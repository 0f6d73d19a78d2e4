"""The one object that owns a machine's compilers, judges, profilers and devices."""

import queue
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Self

from sitegen.evaluation.compiling import Build, Toolchain
from sitegen.evaluation.compiling.builder import Builder
from sitegen.evaluation.judging.jobs import JudgeKernel
from sitegen.evaluation.linting.linter import Linted, submit_lint
from sitegen.evaluation.machine.device import Device
from sitegen.evaluation.machine.pool import Pool
from sitegen.evaluation.profiling import ProfileJob
from sitegen.evaluation.scheduling.background import names_of
from sitegen.evaluation.scheduling.baselines import Baselines
from sitegen.evaluation.scheduling.capabilities import capabilities_of
from sitegen.evaluation.scheduling.judges import Judges
from sitegen.evaluation.scheduling.orders import (
    BaselineOrder,
    LintOrder,
    Options,
    Order,
    Outcome,
    ProfileOrder,
    VerdictOrder,
    Work,
)
from sitegen.evaluation.scheduling.profilers import Profilers, without_profiles
from sitegen.model import Cause

_QUIET_SECONDS = 0.25
_IDLE_SECONDS = 5.0  # for which judges have had nothing to do, before profiles may take their place
# Where each kind of work stands in the compilers' queue.
_BUILDS_FOR_PROFILES, _LINT = 1 << 40, 2 << 40


class Scheduler:
    """Takes orders at any time, and runs each piece of work as soon as it is ready and has room.

    Use it from one thread. All decisions are made in that thread, inside `outcomes`; other threads only
    wait for child processes. Without devices it can only lint.
    """

    def __init__(self, devices: Sequence[Device], options: Options) -> None:
        self._devices, self._options = devices, options
        self._stop = threading.Event()
        self._pool = Pool[Build | Linted | Outcome](options.jobs, self._stop)
        post, jobs = self._pool.mailbox.put, self._pool.jobs
        self._judges = Judges(devices, options.timeout, post, self._stop.is_set)
        self._baselines = Baselines(devices, jobs, options, post, self._stop.is_set)
        self._profilers = Profilers(devices, jobs, options, post, self._stop)
        if devices:
            toolchain = Toolchain.detect(devices[0].kind, devices[0].environment.capability)
            self.capabilities = capabilities_of(devices, toolchain)
            self._builder = Builder(toolchain, self._pool)
        self._open: Counter[Work] = Counter()  # orders without a final outcome
        self._building: dict[object, list[VerdictOrder | ProfileOrder]] = defaultdict(list)
        self._built: dict[object, Build] = {}  # by the kernel's identity, like the next
        self._linting: dict[object, list[LintOrder]] = defaultdict(list)
        self._to_lint: list[LintOrder] = []
        self._to_retry: deque[VerdictOrder | BaselineOrder] = deque()
        self._retried: set[Order] = set()
        self._retrying: Order | None = None
        self._judged_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, orders: Iterable[Order]) -> None:
        """Kernels that are submitted together can share the compiler's work."""
        unbuilt: dict[Work, list[VerdictOrder | ProfileOrder]] = defaultdict(list)
        for order in orders:
            self._open[order.work] += 1
            if isinstance(order, BaselineOrder):
                self._baselines.waiting.append(order)
            elif isinstance(order, LintOrder):
                self._to_lint.append(order)
            elif isinstance(order, ProfileOrder) and order.kernel.identity in self._built:
                self._pass_on(order, self._built[order.kernel.identity])
            else:
                self._building[order.kernel.identity].append(order)
                unbuilt[order.work].append(order)
        for work, some in unbuilt.items():
            ordered = sorted(some, key=lambda order: order.priority)
            kernels = {order.kernel.identity: order.kernel for order in ordered}  # once, for all its shapes
            self._builder.submit([*kernels.values()], 0 if work is Work.VERDICTS else _BUILDS_FOR_PROFILES)
        if Work.VERDICTS in unbuilt:
            self._judges.expect(self._open[Work.VERDICTS])

    def outcomes(self) -> Generator[Outcome | None, None, None]:
        """Work until every order is done, including those submitted meanwhile. None marks a quiet moment."""
        while self._open.total():
            if self._pool.mailbox.empty():  # so that what is ready together is dealt out together
                self._dispatch()
            try:
                message = self._pool.mailbox.get(timeout=_QUIET_SECONDS)
            except queue.Empty:
                message = None
            if isinstance(message, Exception):
                raise message
            if isinstance(message, Build):
                for order in self._building.pop(message.kernel.identity, ()):
                    self._pass_on(order, message)
            elif isinstance(message, Linted):
                for lint_order in self._linting.pop(message.kernel.identity, ()):
                    self._pool.mailbox.put(Outcome(lint_order, (message.lint,)))
            else:
                yield message and self._settle(message)

    def under_way(self) -> dict[Work, list[str]]:
        """The tasks on which each kind of work is running now."""
        found = {
            Work.BUILDS: list(dict.fromkeys(orders[0].task.name for orders in self._building.values())),
            Work.VERDICTS: names_of(self._judges.seats),
            Work.BASELINES: names_of(self._baselines.seats),
            Work.PROFILES: names_of(self._profilers.seats),
            Work.LINT: list(dict.fromkeys(orders[0].task.name for orders in self._linting.values())),
        }
        return {work: names for work, names in found.items() if names}

    def close(self) -> None:
        """Kill whatever still runs. It leaves no record."""
        if self._stop.is_set():
            return
        self._stop.set()
        for part in (self._judges, self._baselines, self._profilers, self._pool):
            part.close()
        if self._devices:
            self._builder.cache.trim()

    def _pass_on(self, order: VerdictOrder | ProfileOrder, build: Build) -> None:
        """Queue an order whose kernel has been through the compiler."""
        device, build = self._devices[0], replace(build, kernel=order.kernel)
        if build.artifact:
            self._built[order.kernel.identity] = build
        if isinstance(order, VerdictOrder) and build.artifact:
            self._judges.put(order, self._job(order, build))
        elif isinstance(order, VerdictOrder):
            self._pool.mailbox.put(Outcome(order, (self._job(order, build).unbuilt(device),)))
        elif build.artifact:
            job = ProfileJob(order.kernel, build.artifact, order.mode, order.wanted, order.binding)
            self._profilers.put(order, job)
        else:
            name, reason = device.environment.device, f"It doesn't build here. {build.reason}"
            self._pool.mailbox.put(without_profiles(order, order.wanted, name, Cause.MACHINE_FAILED, reason))

    def _job(self, order: VerdictOrder, build: Build) -> JudgeKernel:
        toolchain = self.capabilities.toolchains[build.kernel.language]
        options = self._options
        job = JudgeKernel(build, options.seed, options.timeout, toolchain)
        return replace(job, shapes=order.shapes, ends_hangs_early=options.ends_hangs_early)

    def _settle(self, outcome: Outcome) -> Outcome:
        """Close the outcome's order, or keep it for one more try if other work may have failed it."""
        order, cause = outcome.order, outcome.records[-1].cause if outcome.records else None
        if order is self._retrying:
            self._retrying = None
        ran = isinstance(order, BaselineOrder) or order.kernel.identity in self._built
        crowded = ran and cause and cause.may_be_crowding and order not in self._retried
        if crowded and isinstance(order, VerdictOrder | BaselineOrder):
            self._retried.add(order)
            self._to_retry.append(order)
            return replace(outcome, records=outcome.records[:-1], final=False)
        self._open[order.work] -= outcome.final
        return outcome

    def _dispatch(self) -> None:
        """Start what has room: verdicts first, then second tries, baselines and profiles, then lint."""
        if self._retrying:
            return
        self._judges.dispatch()
        if self._judges.busy:
            self._judged_at = time.monotonic()
        waiting_to_retry = Counter(order.work for order in self._to_retry)
        verdicts_to_come = self._open[Work.VERDICTS] > waiting_to_retry[Work.VERDICTS]
        if not verdicts_to_come and self._open.total() > self._open[Work.VERDICTS]:
            self._judges.free_memory()
        if self._to_retry and not verdicts_to_come:
            self._retry_alone()
            return
        cores = self._pool.jobs - self._pool.unfinished
        self._baselines.dispatch(cores - len(self._judges.seats) * self._judges.busy // 2)
        if not verdicts_to_come or time.monotonic() - self._judged_at > _IDLE_SECONDS:
            self._profilers.dispatch()
        # Lint waits for company, since a unit costs little more than one kernel.
        if self._to_lint and not verdicts_to_come and not self._baselines.waiting:
            orders, self._to_lint = self._to_lint, []
            for order in orders:
                self._linting[order.kernel.identity].append(order)
            submit_lint([order.kernel for order in orders], self._pool, _LINT)

    def _retry_alone(self) -> None:
        if self._baselines.running or self._profilers.running or self._judges.busy:
            return
        self._retrying = order = self._to_retry.popleft()
        if isinstance(order, BaselineOrder):
            self._baselines.start(order)
        else:
            build = replace(self._built[order.kernel.identity], kernel=order.kernel)
            self._judges.judge_alone(order, replace(self._job(order, build), alone=True))

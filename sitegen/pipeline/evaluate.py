"""`sitegen evaluate` and `sitegen lint`: measure what the store lacks, saving each record as it comes."""

import math
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from sitegen.errors import UserError
from sitegen.evaluation.linting import lint_unavailable
from sitegen.evaluation.machine.device import NoDeviceError
from sitegen.evaluation.scheduling.capabilities import Capabilities, device_groups
from sitegen.evaluation.scheduling.cluster import ClusterScheduler, cluster_schedulers
from sitegen.evaluation.scheduling.orders import (
    BaselineOrder,
    Options,
    Order,
    Outcome,
    TakesOrders,
    VerdictOrder,
    verdict_orders,
)
from sitegen.evaluation.scheduling.scheduler import Scheduler
from sitegen.model import Collection, Kernel, Language, Run, Settings
from sitegen.pipeline import plan
from sitegen.pipeline.estimate import say_estimate
from sitegen.pipeline.status import waiting_for
from sitegen.pipeline.tally import Tally, spoken_work
from sitegen.pipeline.terminal import counted, say, warn
from sitegen.store.records import Records, UnsavedRecords

_SECONDS_BETWEEN_LOOKS = 0.5


def evaluate_collection(collection: Collection, store: Records, settings: Settings) -> None:
    selected = plan.select(collection, settings)
    kernels = [kernel for kernel in selected if kernel.task.source]
    if unjudgeable := len(selected) - len(kernels):
        warn(
            f"{counted(unjudgeable, 'kernel')} can't be judged: the source lacks their functional reference."
        )
    try:
        with _schedulers(settings) as schedulers:
            evaluation = Evaluation(store, settings)
            for scheduler in schedulers:
                with closing(scheduler):  # before the next model of device needs the cores
                    evaluation.measure(kernels, scheduler, scheduler.capabilities)
    except NoDeviceError as reason:
        _say_nothing_is_measured(str(reason), kernels, store, settings)
        return
    if settings.scheduler and evaluation.lints and not settings.dry_run:  # clang-tidy needs no cluster
        evaluation.lint(_judged(kernels, store))
    evaluation.say_if_stopped()


def lint_collection(collection: Collection, store: Records, settings: Settings) -> None:
    if problem := lint_unavailable():
        raise UserError(problem)
    evaluation = Evaluation(store, settings)
    if not evaluation.lint(plan.select(collection, settings)):
        say("Nothing to lint: the store has clang-tidy's warnings for every C++ and CUDA kernel.")
    elif not (settings.dry_run or evaluation.stopped):
        say("Done. `sitegen build` shows the warnings on each kernel's page.")
    evaluation.say_if_stopped()


class Evaluation:
    """Gives a scheduler the plan's orders, and the store their records, until done or --max-time."""

    def __init__(self, store: Records, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self.lints = settings.lint and not lint_unavailable()
        self.stopped = False
        self.tally = Tally()
        self._deadline = time.monotonic() + (settings.max_time or math.inf)

    def measure(self, kernels: list[Kernel], scheduler: TakesOrders, on: Capabilities) -> None:
        with waiting_for("the stored runs to be read"):
            wanted = plan.Plan(kernels, self.store, on, self.settings)
            orders, lacking = wanted.opening(), set(map(id, wanted.lacking))
            orders += self._lint_orders([kernel for kernel in kernels if id(kernel) not in lacking])
        some = counted(len(lacking), "kernel")
        if any(kernel.task.shapes[1:] for kernel in wanted.lacking):
            some += f" ({counted(len(wanted.verdicts), 'shape')} in all)"
        reused = f"reusing {counted(wanted.reused, 'stored run')}"
        if self.settings.dry_run:
            say(f"Would evaluate {some} on {on.description}, {reused}.")
            say_estimate(orders, self.settings, on.count, on_cpu=on.kind == "cpu", lints=self.lints)
            return
        keeps = not isinstance(self.store, UnsavedRecords)
        if not keeps:
            say(f"Judging {some} on {on.description}.")
        elif lacking:
            say(f"Evaluating {some} on {on.description}, {reused}.")
        else:
            say(f"{'No verdict to reach' if orders else 'Nothing to measure'} on {on.description}: {reused}.")
        if orders and keeps:
            say("This compiles and executes the collection's code. Ctrl-C keeps every finished run.")

        def after(verdict: VerdictOrder) -> list[Order]:
            judged = wanted.completes(verdict)
            return [
                *(order for kernel in judged for order in wanted.after(kernel)),
                *self._lint_orders(judged[:1]),
            ]

        self._run(scheduler, orders, after)

    def lint(self, kernels: list[Kernel]) -> int:
        """Lint those that lack it, and return how many they are."""
        orders = plan.lint_orders(kernels, self.store, self.settings)
        if orders and not self.stopped:
            say(f"{'Would lint' if self.settings.dry_run else 'Linting'} {counted(len(orders), 'kernel')}.")
        if orders and not self.settings.dry_run:
            with Scheduler([], options_of(self.settings)) as scheduler:
                self._run(scheduler, orders, lambda _: [])
        return len(orders)

    def say_if_stopped(self) -> None:
        if self.stopped:
            say("Stopped at --max-time. The same command goes on from here.")

    def _lint_orders(self, kernels: list[Kernel]) -> Sequence[Order]:
        if not self.lints or self.settings.scheduler:
            return []
        return plan.lint_orders(_judged(kernels, self.store), self.store, self.settings)

    def _run(
        self, scheduler: TakesOrders, orders: Sequence[Order], after: Callable[[VerdictOrder], list[Order]]
    ) -> None:
        if self.stopped or not orders:
            return
        self.tally, looked = Tally(), 0.0

        def submit(some: Sequence[Order]) -> None:
            self.tally.count_orders(some)
            scheduler.submit(some)

        with waiting_for("the work to start") as status:
            submit(orders)
            with closing(scheduler.outcomes()) as outcomes:
                for outcome in outcomes:
                    if outcome:
                        self._save(outcome)
                        self.tally.count(outcome)
                        if outcome.final and isinstance(outcome.order, VerdictOrder):
                            submit(after(outcome.order))
                            self.tally.say_finished()
                    if (now := time.monotonic()) > self._deadline:
                        self.stopped = self.tally.done != self.tally.ordered
                        break
                    if now - looked > _SECONDS_BETWEEN_LOOKS:
                        looked, status.progress = now, self.tally.progress()
                        status.awaited = spoken_work(scheduler.under_way())
        self.tally.say_finished(ending=True)

    def _save(self, outcome: Outcome) -> None:
        """Store each record. A failure that is tried again on every build is stored only once."""
        order = outcome.order
        for record in outcome.records:
            if record.failure:
                subject = (
                    order.task if isinstance(order, BaselineOrder) or not record.kernel else order.kernel
                )
                alike = [each for each in self.store.records(type(record), subject) if each.key == record.key]
                if alike and not record.conclusive and alike[-1].failure == record.failure:
                    continue
            self.store.save(order.task, record)


def options_of(settings: Settings) -> Options:
    seed = secrets.randbits(48) if settings.seed is None else settings.seed
    stops_at = time.time() + (settings.max_time or math.inf)
    return Options(
        seed, settings.timeout, settings.compile_timeout, settings.jobs, settings.ends_hangs_early, stops_at
    )


@contextmanager
def local_schedulers(settings: Settings) -> Iterator[list[Scheduler]]:
    """A scheduler for each model of device here. Raises NoDeviceError."""
    with ExitStack() as stack:
        with waiting_for("torch to find the device"):
            groups, options = device_groups(settings.device), options_of(settings)
            schedulers = [stack.enter_context(Scheduler(devices, options)) for devices in groups]
        yield schedulers


@contextmanager
def _schedulers(settings: Settings) -> Iterator[Sequence[Scheduler | ClusterScheduler]]:
    if not settings.scheduler:
        with local_schedulers(settings) as local:
            yield local
        return
    with ExitStack() as stack:
        with waiting_for("the cluster's workers"):
            remote = cluster_schedulers(settings.scheduler, settings.device, options_of(settings))
            schedulers = stack.enter_context(remote)
        yield schedulers


def _judged(kernels: list[Kernel], store: Records) -> list[Kernel]:
    def has_verdict(kernel: Kernel | None) -> bool:
        return kernel is not None and any(run.conclusive for run in store.records(Run, kernel))

    return [kernel for kernel in kernels if has_verdict(kernel) or has_verdict(kernel.as_one_shape)]


def _say_nothing_is_measured(reason: str, kernels: list[Kernel], store: Records, settings: Settings) -> None:
    with waiting_for("the stored runs to be read"):
        judged = {kernel.identity for kernel in _judged(kernels, store)}
    lacking = [kernel for kernel in kernels if kernel.identity not in judged]
    say(f"{reason}, so nothing is measured here.")
    rest = f"; {len(lacking):,} {'has' if len(lacking) == 1 else 'have'} none" if lacking else ""
    say(f"Reusing stored runs for {len(judged):,} of {counted(len(kernels), 'kernel')}{rest}.")
    if settings.dry_run:
        say_estimate(
            [order for kernel in lacking for order in verdict_orders(kernel)],
            settings,
            1,
            on_cpu=False,
            lints=False,
        )
    elif settings.device == "cuda" and any(kernel.language is not Language.CUDA for kernel in lacking):
        say("--device cpu judges C++ and Python kernels without a GPU.")

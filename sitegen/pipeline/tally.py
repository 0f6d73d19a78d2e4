"""Count an evaluation's orders and outcomes, and put them into words."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable

from sitegen.analysis.over_shapes import gravity
from sitegen.evaluation.scheduling.orders import BaselineOrder, Order, Outcome, Work
from sitegen.model import Cause, Run, Verdict
from sitegen.pipeline.terminal import counted, say, spoken_duration, spoken_verdicts, warn_of_each

_MOST_NAMES = 3
_TRUSTED_AFTER = 50  # verdicts, from which their own pace predicts the rest


class Tally:
    def __init__(self) -> None:
        self.ordered: Counter[Work] = Counter()
        self.done: Counter[Work] = Counter()
        # By kernel, the gravest at its shapes so far.
        self._verdicts: dict[object, tuple[tuple[bool, ...], Verdict]] = {}
        self._subjects: dict[Work, set[object]] = defaultdict(set)  # kernels or tasks, whatever their shapes
        self.seconds: Counter[str] = Counter()  # the judges' time, by step
        self._gaps: dict[Work, Counter[str]] = defaultdict(Counter)
        self._began = time.monotonic()
        self._judging_since: float | None = None
        self._reported: set[Work] = set()

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(verdict for _, verdict in self._verdicts.values())

    def count_orders(self, orders: Iterable[Order]) -> None:
        self.ordered.update(order.work for order in orders)

    def count(self, outcome: Outcome) -> None:
        work = outcome.order.work
        self.done[work] += outcome.final
        self.seconds.update(outcome.seconds)
        order = outcome.order
        subject = (
            order.task.digest if isinstance(order, BaselineOrder) else order.kernel.identity,
            order.task.dtype,
        )
        if outcome.final:
            self._subjects[work].add(subject)
        for record in outcome.records:
            if isinstance(record, Run):
                found = gravity(record.verdict, trivial=record.trivial), record.verdict
                self._verdicts[subject] = min(self._verdicts.get(subject, found), found)
                self._judging_since = self._judging_since or time.monotonic()
            # Nobody expects a GPU profile with --device cpu, or of a kernel that has nothing to profile.
            if record.failure and (work is Work.VERDICTS or record.cause not in (None, Cause.NEEDS_A_GPU)):
                self._gaps[work][record.failure] += 1

    def progress(self) -> str:
        """Such as "Done: verdicts 46 of 46, profiles 3 of 37. "."""
        parts = [
            f"{work} {self.done[work]:,} of {self.ordered[work]:,}" for work in Work if self.ordered[work]
        ]
        judged, left = self.done[Work.VERDICTS], self.ordered[Work.VERDICTS] - self.done[Work.VERDICTS]
        if self._judging_since and left and judged >= _TRUSTED_AFTER:
            parts[0] += (
                f" (about {spoken_duration((time.monotonic() - self._judging_since) / judged * left)} left)"
            )
        return f"Done: {', '.join(parts)}. " if parts else ""

    def say_finished(self, *, ending: bool = False) -> None:
        """Sum up the verdicts once they are all in, and everything else when the work ends."""
        judged = self.done[Work.VERDICTS]
        due = Work if ending else [Work.VERDICTS] * (judged == self.ordered[Work.VERDICTS])
        took = spoken_duration(time.monotonic() - self._began)
        others = []
        for work in (work for work in due if self.ordered[work] and work not in self._reported):
            self._reported.add(work)
            gaps = self._gaps[work].most_common()
            if work is Work.VERDICTS:
                warn_of_each(f"{count:,} not run. {reason}" for reason, count in gaps)
                counts = f": {spoken_verdicts(self.verdicts)}" if judged else ""
                say(f"Judged {counted(len(self._verdicts), 'kernel')} in {took}{counts}.")
            else:
                warn_of_each(f"{work}: {count:,} missing. {reason}" for reason, count in gaps)
                noun = "task" if work is Work.BASELINES else "kernel"
                others.append(f"{work} for {counted(len(self._subjects[work]), noun)}")
        if others:
            say(f"After {took}: {', '.join(others)}.")


def spoken_work(under_way: dict[Work, list[str]]) -> str:
    """Such as "torch.compile (41_GRU); profiles (12_VGG19, 19_ReLU and 5 more)"."""
    parts = []
    for work, names in under_way.items():
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        parts.append(f"{work} ({', '.join(f'{name:.40}' for name in names[:_MOST_NAMES])}{more})")
    return "; ".join(parts) or "a judge to start, or its turn on the device"

"""Run batches of profiles side by side, so that one has the device while the others work on the host."""

import heapq
import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial

from sitegen.evaluation.machine.device import Device
from sitegen.evaluation.machine.isolation import scrub_log
from sitegen.evaluation.machine.processes import Stopped
from sitegen.evaluation.profiling import ProfileJob
from sitegen.evaluation.profiling.batches import LARGEST_BATCH, Profiler
from sitegen.evaluation.profiling.process import Context
from sitegen.evaluation.scheduling.background import Post, Seat
from sitegen.evaluation.scheduling.orders import Options, Outcome, ProfileOrder
from sitegen.model import Cause, Record, Workload
from sitegen.model.record import about, is_about

_MOST_PER_GPU = 4
_CORES_EACH = 4
_DEVICE_SECONDS_EACH = 6.0  # for all of a kernel's profiles, in a collection with whole networks


class Profilers:
    def __init__(
        self, devices: Sequence[Device], jobs: int, options: Options, post: Post, stop: threading.Event
    ) -> None:
        self._waiting: list[tuple[int, int, ProfileOrder, ProfileJob]] = []
        self._tickets = itertools.count()
        self._stops_at = options.stops_at
        on_gpus = any(device.kind == "cuda" for device in devices)
        self._seats_each = max(min(jobs // (_CORES_EACH * len(devices)), _MOST_PER_GPU), 1) if on_gpus else 1
        self.seats: dict[Seat, Profiler] = {}
        for device in devices:
            profiler = Profiler(Context(device, options.timeout, stop))
            self.seats |= {Seat(device, post): profiler for _ in range(self._seats_each)}

    @property
    def running(self) -> int:
        return sum(seat.busy for seat in self.seats)

    def put(self, order: ProfileOrder, job: ProfileJob) -> None:
        heapq.heappush(self._waiting, (order.priority, next(self._tickets), order, job))

    def dispatch(self) -> None:
        """Deal the most urgent orders out to the free seats."""
        free = [seat for seat in self.seats if not seat.busy]
        count = min(len(self._waiting), self._batch_size() * len(free))
        taken = [heapq.heappop(self._waiting)[2:] for _ in range(count)]
        for number, seat in enumerate(free[:count]):
            batch = dict(taken[number :: len(free)])
            seat.start(batch, partial(_profile, self.seats[seat], seat.device, batch))

    def close(self) -> None:
        for seat in self.seats:
            seat.close()

    def _batch_size(self) -> int:
        """As many kernels as should be done in the time left, since a stop loses the batches in progress."""
        fitting = (self._stops_at - time.time()) / (_DEVICE_SECONDS_EACH * self._seats_each)
        return int(min(max(fitting, 1), LARGEST_BATCH))


def without_profiles(
    order: ProfileOrder, kinds: frozenset[type[Record]], device: str, cause: Cause, reason: str
) -> Outcome:
    records = [
        kind(
            **about(order.task if kind is Workload else order.kernel, device), cause=cause, unavailable=reason
        )  # type: ignore[call-arg]
        for kind in kinds
    ]
    return Outcome(order, tuple(records))


def _profile(profiler: Profiler, device: Device, batch: dict[ProfileOrder, ProfileJob]) -> Iterator[Outcome]:
    lacking = {order: order.wanted for order in batch}
    cause, reason = Cause.HARNESS_FAILED, "The profiler left no record."
    try:
        for _, record in profiler.run(list(batch.values())):
            order = next(order for order in lacking if _is_for(record, order))
            if record.kernel or isinstance(record, Workload):
                lacking[order] -= {type(record)}
            if final := not lacking[order]:
                del lacking[order]
            yield Outcome(order, (record,), final)
    except Stopped:
        raise
    except Exception as error:
        cause = Cause.MACHINE_FAILED if isinstance(error, OSError) else cause
        reason = scrub_log(f"Profiling failed: {type(error).__name__}: {error}.", 300)
    for order, kinds in lacking.items():
        yield without_profiles(order, kinds, device.environment.device, cause, reason)


def _is_for(record: Record, order: ProfileOrder) -> bool:
    return is_about(record, order.kernel) or (Workload in order.wanted and is_about(record, order.task))

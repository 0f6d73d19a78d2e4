"""Time the reference out of any kernel's reach, by the very method that times the kernel."""

from contextlib import AbstractContextManager, nullcontext

from sitegen.evaluation.judging.candidate import Candidate, Entrant
from sitegen.evaluation.judging.case import Case
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.float64 import tf32
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.prepared_task import PreparedTask
from sitegen.evaluation.judging.recipes import ORDINARY
from sitegen.evaluation.judging.statistics import median
from sitegen.evaluation.judging.worker_process import Workers
from sitegen.evaluation.judging.writes import Outputs
from sitegen.evaluation.measuring.stopwatch import CallTimes
from sitegen.evaluation.worker.memory import placements_for
from sitegen.evaluation.worker.requests import Load
from sitegen.model import Cause

# A worker wakes up cold for each call and the judge doesn't. Where that could show, the reference gets a
# worker of its own.
_OWN_WORKER_BELOW_MS = 1.0
_PATIENCE = 120.0


class EagerBaseline:
    def __init__(self, device: JudgeDevice, task: PreparedTask, workers: Workers) -> None:
        self._device, self._task, self._workers = device, task, workers
        self._twin: Candidate | None = None
        self._names: dict[str, list[str]] = {}  # of the outputs, by mode
        self._tf32_ms: dict[str, float | None] = {}

    def prepare(self, mode: str) -> None:
        """Start the worker and load its libraries before the device is taken for timing."""
        task = self._task
        if mode in self._names or task.on_host or not self._needs_a_worker():
            return
        if self._twin is None:
            entrant = Entrant(Load(None), _PATIENCE, task.behaviour.spin_ms, task.behaviour.buffer_bytes)
            self._twin = Candidate(self._device, self._workers, self._device.baseline_buffers, entrant)
            self._twin.scribbles = False  # a reference may return a constant that it keeps
        with self._device.using_device("baselines"):
            case = task.reference.cases.draw(ORDINARY, task.seed)
            self._names[mode] = list(task.reference.run(case, mode))
            self.time(case, mode, queued=True)

    def time(self, case: Case, mode: str, *, queued: bool) -> tuple[Outputs, CallTimes]:
        task = self._task
        if task.on_host:
            task.reference.run(case, mode)  # the judge has given its memory back, and getting it takes time
        if self._twin is None:
            return task.reference.time(case, mode, self._device.stopwatch, task.behaviour.spin_ms * queued)
        try:
            if not self._twin.calls:
                self._twin.load()
            answer = self._twin.call(
                task.reference, case, mode, task.behaviour.output_room, queued=queued, timed=True
            )
            return dict(zip(self._names[mode], answer.outputs, strict=True)), answer.reading
        except Failure as failure:
            reason = f"The baseline could not be timed: {failure.reason}"
            raise Failure(Cause.HARNESS_FAILED, reason) from None

    def paused(self) -> AbstractContextManager[None]:
        return self._twin.worker.paused() if self._twin else nullcontext()

    def with_tf32_ms(self, mode: str) -> float | None:
        """Only where TF32 speeds the reference up. Call with the device taken for timing."""
        if self._device.on_gpu and mode not in self._tf32_ms:
            case = self._task.reference.cases.draw(ORDINARY, self._task.seed)
            usual = self._in_judge_ms(case, mode)
            with tf32(True):
                faster = self._in_judge_ms(case, mode)
            self._tf32_ms[mode] = faster if faster < 0.9 * usual else None
        return self._tf32_ms.get(mode)

    def _needs_a_worker(self) -> bool:
        behaviour = self._task.behaviour
        # A CPU's last cache isn't flushed, so the judge would find there what a worker has moved about.
        stays_cached = not self._device.on_gpu and placements_for(behaviour.input_bytes) > 1
        return stays_cached or behaviour.reference_ms < _OWN_WORKER_BELOW_MS

    def _in_judge_ms(self, case: Case, mode: str) -> float:
        task, calls = self._task, range(6 if self._twin else 2)
        readings = [
            task.reference.time(case, mode, self._device.stopwatch, task.behaviour.spin_ms)[1] for _ in calls
        ]
        return median([reading.device_ms for reading in readings[1:]])

    def close(self) -> None:
        if self._twin:
            self._workers.keep_for_references(self._twin.worker)

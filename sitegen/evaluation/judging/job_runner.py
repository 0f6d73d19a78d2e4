"""Turn each job into a report, whatever becomes of its task."""

import gc
import traceback
from dataclasses import replace

from sitegen.evaluation.judging.eager_baseline import EagerBaseline
from sitegen.evaluation.judging.examination import Examination
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.footprint import HOST_COPIES, footprint, what_it_needs
from sitegen.evaluation.judging.jobs import JobReport, JudgeKernel
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.prepared_task import PreparedTask
from sitegen.evaluation.judging.task_blame import failure_in_judge
from sitegen.evaluation.judging.worker_process import Workers
from sitegen.evaluation.machine.isolation import scrub_log
from sitegen.evaluation.machine.limits import usable_bytes
from sitegen.evaluation.tasks.torch_settings import pin_settings
from sitegen.model import Cause

_COPIES_ON_DEVICE = 9  # of a task's inputs and outputs, at the peak of the usual way


class JobRunner:
    """Keeps one task open from job to job."""

    def __init__(self, device: JudgeDevice, workers: Workers) -> None:
        self._device, self._workers = device, workers
        self._task: PreparedTask | None = None
        self._opened_for: object = None
        self._baseline: EagerBaseline
        self._restore_settings = pin_settings()

    def do(self, job: JudgeKernel) -> JobReport:
        """Judge a kernel. If its task doesn't fit though it is alone, try with its tensors on the host."""
        self._device.seconds.clear()
        report = self._judge(job, on_host=False)
        if not (job.alone and report.run.cause is Cause.OUT_OF_MEMORY):
            return report
        with self._device.using_device("references"):
            self._workers.end_kept()
            self._device.kernel_buffers.clear(0)
            self._device.baseline_buffers.clear(0)
            size = footprint(job.task)
        if self._device.on_gpu and HOST_COPIES * size < usable_bytes():
            report = self._judge(job, on_host=True)
            self.close_task()
            self._device.release_host_memory()
            if report.run.cause is not Cause.OUT_OF_MEMORY:
                return report
        needs = what_it_needs(job.task, size, self._device.spec.memory_bytes, usable_bytes())
        large = _COPIES_ON_DEVICE * size > self._device.spec.memory_bytes
        return replace(report, run=replace(report.run, reason=needs)) if large else report

    def _judge(self, job: JudgeKernel, *, on_host: bool) -> JobReport:
        try:
            task = self._open(job, on_host=on_host)
            run = Examination(self._device, task, self._baseline, self._workers, job).run()
        except Failure as failure:
            run = job.run(self._device.spec, failure.cause, failure.reason)
        except (Exception, SystemExit) as error:
            with self._device.using_device("ending workers"):
                self._device.require_health()
            found = failure_in_judge(job.task, error)
            run = job.run(self._device.spec, found.cause, found.reason)
            run = replace(run, log=scrub_log(traceback.format_exc()))
        audits = self._task.take_audits() if self._task else []
        if run.cause and run.cause.may_be_crowding:
            self.close_task()  # its memory may be what the others lack
        return JobReport(run, tuple(audits), dict(self._device.seconds))

    def close_task(self) -> None:
        with self._device.using_device("ending workers"):
            if self._task:
                self._baseline.close()
                del self._baseline
                self._task = None
            self._restore_settings()
            gc.collect()  # a task that failed to open may be held by its traceback
            self._device.release_memory()

    def _open(self, job: JudgeKernel, *, on_host: bool) -> PreparedTask:
        wanted = job.task.identity, job.seed, job.cache_bytes, on_host
        if self._task is None or self._opened_for != wanted:
            self.close_task()
            self._opened_for, self._device.cache_bytes = wanted, job.cache_bytes
            self._task = PreparedTask(self._device, job.task, job.seed, job.broken_trials, on_host=on_host)
            self._baseline = EagerBaseline(self._device, self._task, self._workers)
        return self._task

"""A judge's process: takes jobs from the scheduler, one at a time, until its connection closes."""

import gc
import sys
from multiprocessing.connection import Connection

import torch

from sitegen.evaluation.isolation import die_with_parent
from sitegen.evaluation.jobs import Finished, Job, JudgeKernel
from sitegen.evaluation.judging.bench import Bench
from sitegen.evaluation.judging.compiled_baseline import time_compiled
from sitegen.evaluation.judging.eager_baseline import EagerBaseline
from sitegen.evaluation.judging.examination import Examination
from sitegen.evaluation.judging.ruling import Ruling
from sitegen.evaluation.judging.task_file import TaskFile
from sitegen.evaluation.judging.worker_process import ForkServer, Workers
from sitegen.evaluation.runs import failure_of
from sitegen.evaluation.worker.forkserver import start_fork_server
from sitegen.model import Record


class Judge:
    def __init__(self, bench: Bench, workers: Workers) -> None:
        self._bench, self._workers = bench, workers
        self._task: TaskFile | None = None
        self._baseline: EagerBaseline

    def do(self, job: Job) -> Finished:
        self._bench.seconds.clear()
        retry_alone = False
        try:
            task = self._open(job)
            if isinstance(job, JudgeKernel):
                examination = Examination(self._bench, task, self._baseline, self._workers.take(), job)
                record: Record = examination.run()
                retry_alone = examination.retry_alone
            else:
                record = time_compiled(self._bench, task, job)
        except Ruling as ruling:
            record, retry_alone = failure_of(job, self._bench.device, ruling.reason), ruling.retry_alone
        except (torch.OutOfMemoryError, MemoryError):
            record, retry_alone = failure_of(job, self._bench.device, "The judge ran out of memory."), True
        audits = self._task.take_audits() if self._task else []
        if retry_alone:
            self._close_task()  # its memory may be what the others lack
        return Finished((*audits, record), retry_alone, dict(self._bench.seconds))

    def _open(self, job: Job) -> TaskFile:
        if self._task is None or (self._task.task.digest, self._task.seed) != (job.task.digest, job.seed):
            self._close_task()
            broken = job.broken_trials if isinstance(job, JudgeKernel) else frozenset()
            self._task = TaskFile(self._bench, job.task, job.seed, broken)
            self._baseline = EagerBaseline(self._bench, self._task, self._workers)
        return self._task

    def _close_task(self) -> None:
        if self._task:
            with self._bench.using_device("ending workers"):
                self._baseline.close()
                del self._baseline
                self._task = None
                gc.collect()
                self._bench.release_memory()


def main(descriptor: int) -> None:
    die_with_parent()
    gc.freeze()  # or every collection, here and in each worker, would walk all of torch
    server = ForkServer(start_fork_server(inherited=descriptor))
    scheduler = Connection(descriptor)
    device, cache_bytes = scheduler.recv()
    bench = Bench(device, cache_bytes, scheduler.send)
    judge = Judge(bench, Workers(server, bench))
    with torch.no_grad():
        while True:
            scheduler.send(judge.do(scheduler.recv()))


if __name__ == "__main__":
    main(int(sys.argv[1]))

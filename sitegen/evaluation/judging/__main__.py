"""A judge's process: takes jobs from the scheduler, one at a time, until its connection closes."""

import gc
import sys
from multiprocessing.connection import Connection

import torch

from sitegen.evaluation.isolation import die_with_parent
from sitegen.evaluation.jobs import Finished, Job, JudgeKernel
from sitegen.evaluation.judging.bench import Bench
from sitegen.evaluation.judging.compiled_baseline import time_compiled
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

    def do(self, job: Job) -> Finished:
        self._bench.seconds.clear()
        retry_alone = False
        try:
            task = self._open(job)
            if isinstance(job, JudgeKernel):
                examination = Examination(self._bench, task, self._workers.take(), job)
                record: Record = examination.run()
                retry_alone = examination.retry_alone
            else:
                record = time_compiled(self._bench, task, job)
        except Ruling as ruling:
            record, retry_alone = failure_of(job, self._bench.device, ruling.reason), ruling.retry_alone
        except (torch.OutOfMemoryError, MemoryError):
            record, retry_alone = failure_of(job, self._bench.device, "The judge ran out of memory."), True
            self._task = None
        audits = self._task.take_audits() if self._task else []
        return Finished((*audits, record), retry_alone, dict(self._bench.seconds))

    def _open(self, job: Job) -> TaskFile:
        if self._task is None or (self._task.task.digest, self._task.seed) != (job.task.digest, job.seed):
            self._task = None
            gc.collect()
            if self._bench.on_gpu and torch.cuda.memory_reserved() > 1 << 31:
                with self._bench.using_device("references"):
                    torch.cuda.empty_cache()
            broken = job.broken_trials if isinstance(job, JudgeKernel) else frozenset()
            self._task = TaskFile(self._bench, job.task, job.seed, broken)
        return self._task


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

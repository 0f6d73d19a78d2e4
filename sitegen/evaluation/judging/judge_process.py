"""The scheduler's side of a judge: start it, give it jobs, and carry on when it dies."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from multiprocessing import Pipe

from sitegen.errors import UserError
from sitegen.evaluation.compiling.cache import jit_cache_variables
from sitegen.evaluation.judging.jobs import CloseTask, JobReport, JudgeKernel, Ready, RunningReference
from sitegen.evaluation.machine.device import Device, NoDeviceError
from sitegen.evaluation.machine.isolation import clean_environment, scrub_log
from sitegen.evaluation.machine.processes import Stopped, end_tree
from sitegen.model import Cause
from sitegen.temporary import temporary_folder

_POLL_SECONDS = 0.1
# Times the kernel's timeout: a trial runs the reference several times, in float64 too.
_REFERENCE_PATIENCE = 10
_IMPORT_SECONDS = 600.0  # for torch, on the slowest file system
_MOST_DEATHS_PER_JOB = 12
_STARTS_OF_A_SICK_DEVICE = 3
_DEATHS_OF_A_HOPELESS_TASK = 4
_DEFAULT_VARIABLES = {
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    # Each copy engine's eight queues are most of what a context costs. Compute queues stay as they are.
    "CUDA_DEVICE_MAX_COPY_CONNECTIONS": "2",
}


@dataclass
class Casualties:
    """What has killed judges, by task. All judges share one, so that none dies of it again."""

    trials: dict[str, frozenset[str]] = field(default_factory=lambda: defaultdict(frozenset))
    unexplained: Counter[str] = field(default_factory=Counter)  # since the task last gave a report
    any_started: bool = False


class _Died(Exception):
    def __init__(self, cause: Cause, how: str, trial: str | None = None) -> None:
        self.cause, self.how, self.trial = cause, how, trial


class JudgeProcess:
    """Use from one thread only: the judge dies with the thread that started it."""

    def __init__(
        self, device: Device, timeout: float, casualties: Casualties, stopped: Callable[[], bool]
    ) -> None:
        self._device, self._casualties, self._stopped = device, casualties, stopped
        self._patience = max(_REFERENCE_PATIENCE * timeout, 30)
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Have a judge ready. Only a device on which none can start, with no task in sight, is at fault."""
        for _ in range(_STARTS_OF_A_SICK_DEVICE):
            if self._process and self._process.poll() is None:
                return
            self.close()
            try:
                self._launch()
                self._casualties.any_started = True
                return
            except _Died as death:
                self.close()
                how = death.how
        name = self._device.environment.device
        if not self._casualties.any_started:
            raise NoDeviceError(f"No judge can start on {name}: {how.removesuffix('.')}")
        raise UserError(f"No judge can start on {name}; stored runs are intact. {how}")

    def do(self, job: JudgeKernel) -> JobReport:
        """Judge a kernel. A trial that kills the judge, as a device-side assertion does, is left out."""
        task, casualties = job.task.identity, self._casualties
        cause, reason = Cause.REFERENCE_FAILS, f"Task {job.task.name} keeps ending the judge's process."
        for _ in range(_MOST_DEATHS_PER_JOB * (casualties.unexplained[task] < _DEATHS_OF_A_HOPELESS_TASK)):
            broken = casualties.trials[task]
            self.start()
            try:
                report = self._ask(replace(job, broken_trials=broken))
            except _Died as death:
                self.close()
                cause, reason = death.cause, f"The judge failed on task {job.task.name}: {death.how}"
                if death.trial is None or death.trial in broken:
                    casualties.unexplained[task] += 1
                    break
                casualties.trials[task] |= {death.trial}
            else:
                casualties.unexplained[task] = 0
                return report
        return JobReport(job.run(self._device, cause, reason))

    def close_task(self) -> None:
        if self._process:
            with contextlib.suppress(OSError):
                self._connection.send(CloseTask())

    def close(self) -> None:
        if self._process:
            end_tree(self._process)
            self._process = None
            self._connection.close()
            self._log.close()
            self._scratch.cleanup()

    def _launch(self) -> None:
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        self._scratch = temporary_folder("judge")
        defaults = {**_DEFAULT_VARIABLES, **jit_cache_variables("kernels")}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "sitegen.evaluation.judging", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env={**defaults, **clean_environment(), **self._device.variables},
                cwd=self._scratch.name,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,  # Ctrl-C must reach the command alone, or it would look like a crash
            )
        self._send((self._device, self._patience))
        self._receive(None, _IMPORT_SECONDS)  # it has imported torch, and now keeps its own time
        assert isinstance(self._receive(None), Ready)

    def _ask(self, job: JudgeKernel) -> JobReport:
        self._send(job)
        trial = None
        while isinstance(message := self._receive(trial), RunningReference):
            trial = message.trial
        assert isinstance(message, JobReport)
        return message

    def _send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except OSError:
            raise self._death(None) from None

    def _receive(self, trial: str | None, seconds: float = float("inf")) -> object:
        deadline = time.monotonic() + seconds
        try:
            while not self._stopped():
                if self._connection.poll(_POLL_SECONDS):
                    return self._connection.recv()
                if time.monotonic() > deadline:
                    raise _Died(Cause.MACHINE_FAILED, f"torch didn't load within {seconds:g} s.")
        except (EOFError, OSError):
            if not self._stopped():
                raise self._death(trial) from None
        raise Stopped

    def _death(self, trial: str | None) -> _Died:
        assert self._process is not None
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        code = self._process.returncode
        if code in (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT):
            return _Died(Cause.KILLED, "it was stopped from outside, perhaps for want of memory.")
        if code == -signal.SIGALRM:
            how = f"the reference didn't return within {self._patience:g} s."
            return _Died(Cause.REFERENCE_TIME_LIMIT, how, trial)
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 8000, 0))
        lines = scrub_log(self._log.read().decode(errors="replace")).splitlines()
        errors = [line for line in lines if "Error" in line.partition(":")[0]] or lines
        if os.environ.get("SITEGEN_DEBUG"):
            print(*lines, sep="\n", file=sys.stderr)
        return _Died(Cause.HARNESS_FAILED, errors[-1][:300] if errors else f"exit status {code}.", trial)

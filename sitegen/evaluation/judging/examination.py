"""Judge one kernel from loading to verdict."""

import re
from dataclasses import replace

from sitegen.evaluation.compiling.python_kernels import why_an_extension_failed
from sitegen.evaluation.judging.attempts import Attempt, Attempts
from sitegen.evaluation.judging.candidate import Candidate, Entrant
from sitegen.evaluation.judging.checking import Checker
from sitegen.evaluation.judging.eager_baseline import EagerBaseline
from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.judging.jobs import JudgeKernel
from sitegen.evaluation.judging.judge_device import JudgeDevice
from sitegen.evaluation.judging.prepared_task import PreparedTask
from sitegen.evaluation.judging.shared_memory import SharedMemoryTrial
from sitegen.evaluation.judging.timing import Timer
from sitegen.evaluation.judging.traces import Trace
from sitegen.evaluation.judging.worker_process import Workers
from sitegen.evaluation.measuring.values import identical
from sitegen.evaluation.worker.requests import Load
from sitegen.model import Binding, Cause, Flag, Run, Timing, Verdict
from sitegen.model.compiled import whole_text

_LIBRARY_ONLY_BELOW = 0.01
_RESIZED_TIMEOUT = 10.0
_LEAST_HANG_SECONDS, _HANG_FACTOR = 3.0, 1000
# cuDNN's search and tuners written by hand. Those of Triton and torch.compile announce themselves.
_TUNES = re.compile(
    r"benchmark\s*=\s*True|setBenchmarkCuDNN|cudnnFind|elapsed_?time|perf_counter", re.IGNORECASE
)
_FROZEN = {
    Binding.GIVEN: "It is right for the weights of its first call, and ignores later changes to them.",
    Binding.SEEDED: "It is right for the weights that it is built with, and can't be given others.",
}


class Examination:
    def __init__(
        self,
        device: JudgeDevice,
        task: PreparedTask,
        baseline: EagerBaseline,
        workers: Workers,
        job: JudgeKernel,
    ) -> None:
        self._device, self._task, self._baseline, self._job = device, task, baseline, job
        self._kernel = job.build.kernel
        tunes = device.on_gpu and bool(_TUNES.search(whole_text(self._kernel)))
        early = job.ends_hangs_early and device.on_gpu and not task.on_host
        hang_seconds = (
            max(_LEAST_HANG_SECONDS, _HANG_FACTOR * task.behaviour.reference_ms / 1e3) if early else 0
        )
        load = Load(job.build.artifact, self._kernel.entry, self._kernel.passes_destination)
        entrant = Entrant(
            load,
            job.timeout,
            task.behaviour.spin_ms,
            task.behaviour.buffer_bytes,
            tunes,
            task.on_host,
            hang_seconds,
        )
        self._candidate = Candidate(device, workers, task.kernel_buffers, entrant)
        self._attempts = Attempts(device, task, self._candidate, self._kernel)
        self._flags: dict[Flag, str] = {}

    def run(self) -> Run:
        timing = None
        try:
            self._candidate.load()
            passing = self._attempts.find_passing()
            timing = self._examine(passing)
            unproven = passing.failure
            cause, reason = (unproven.cause, unproven.reason) if unproven else (None, self._praise(passing))
        except Failure as failure:
            cause, reason = self._settle(failure)
        finally:
            with self._device.using_device("ending workers"):
                self._candidate.worker.end()
                self._device.require_health()
        run = replace(
            self._job.run(self._device.spec, cause, reason),
            seed=self._job.seed,
            timing=timing,
            inputs=self._task.behaviour.inputs,
            input_bytes=self._task.behaviour.input_bytes,
            contract=self._task.contract_note,
        )
        attempt = self._attempts.current
        if not timing:
            run = replace(run, log=((attempt and attempt.worker) or self._candidate.worker).log)
        if attempt is None:
            return run
        flags = {**run.flags, **attempt.checker.flags, **self._flags} if timing else run.flags
        trials = tuple(attempt.checker.trials)
        return replace(run, flags=flags, mode=attempt.trials.mode, trials=trials, binding=attempt.binding)

    def _examine(self, attempt: Attempt) -> Timing:
        timing, trace = self._time(attempt)
        SharedMemoryTrial(self._device, attempt.trials, self._candidate, self._kernel).run(
            attempt.usual, attempt.checker
        )
        if attempt.binding in _FROZEN:
            self._flags[Flag.FROZEN_WEIGHTS] = _FROZEN[attempt.binding]
        if trace.own_share is not None and trace.own_share < _LIBRARY_ONLY_BELOW:
            text = f"Its own kernels take {trace.own_share:.1%} of its time; a library does the rest."
            if error := why_an_extension_failed(self._job.build):
                text += f" It goes on without an extension that doesn't build. {error}"
            self._flags[Flag.LIBRARY_ONLY] = text
        if trace.other_streams:
            self._flags[Flag.SIDE_STREAM] = "It runs work on streams other than the default; all are timed."
        if self._device.spec.environment.display:
            self._flags[Flag.SHARED_CARD] = (
                "It was timed on a card that also draws a display, which can add to both times."
            )
        if self._answers_vary(attempt):
            self._flags[Flag.NONDETERMINISTIC] = "Two calls on the same inputs gave different outputs."
        self._try_another_size(attempt)
        return timing

    def _time(self, attempt: Attempt) -> tuple[Timing, Trace]:
        """Try the task's further shapes, and then time its own."""
        trials, checker = attempt.trials, attempt.checker
        for other in self._task.configured_trials(trials.mode, seeded=attempt.binding is Binding.SEEDED):
            self._attempts.run(other, other.trials, checker, other.reference.program.adapter.describe_sizes())
        if not self._candidate.is_ready_for(trials.reference, trials.mode, checker.usual.weights):
            self._attempts.run(trials, [attempt.usual], checker)
        timer = Timer(
            self._device, self._task, self._baseline, trials, self._candidate, checker, self._kernel
        )
        return timer.measure(attempt.audit.essential, self._job.shapes)

    def _answers_vary(self, attempt: Attempt) -> bool:
        """Check two calls on the same inputs. Nothing may be timed afterwards."""
        with self._device.using_device("trials"):
            opened, answers = attempt.trials.open(attempt.usual), []
            for label in ("inputs that it had seen before", "those inputs once more"):
                answer = attempt.checker.call(attempt.trials, *opened, label)
                answers.append([output.clone() for output in answer.outputs])
            return not all(map(identical, *answers))

    def _try_another_size(self, attempt: Attempt) -> None:
        """Flag a kernel that fails at another size. This comes last, since it may well crash or hang."""
        seeded = attempt.binding is Binding.SEEDED
        if not (trials := self._task.resized_trial(attempt.trials.mode, seeded=seeded)):
            return
        checker, label = Checker(self._candidate, set()), trials.reference.program.adapter.describe_sizes()
        try:
            self._candidate.prepare_for(trials.reference, trials.mode, trials.trials[0].recipe.weights)
            self._candidate.timeout = min(self._candidate.timeout, _RESIZED_TIMEOUT)
            self._attempts.run(trials, trials.trials, checker, label)
        except Failure as failure:
            if failure.cause.verdict is not Verdict.NOT_RUN:
                self._flags[Flag.FIXED_SHAPE] = f"It only works at the task's own sizes. {failure.reason}."
        attempt.checker.trials += checker.trials

    def _praise(self, attempt: Attempt) -> str:
        mode = f" in {attempt.trials.mode} mode" if len(self._task.behaviour.modes) > 1 else ""
        passed = sum(trial.passed for trial in attempt.checker.trials)
        return f"Matches the reference{mode} on {passed} trials and in every timed call."

    def _settle(self, failure: Failure) -> tuple[Cause, str]:
        """The cause and reason to store, with what the machine's state adds to them."""
        cause, reason = failure.cause, failure.reason
        if cause is Cause.MISMATCH and (attempt := self._attempts.current):
            trial = SharedMemoryTrial(self._device, attempt.trials, self._candidate, self._kernel)
            reason = trial.cause_of_failure() or reason
        reason = reason.rstrip(".") + "."
        if cause is Cause.CRASH and self._device.short_of_memory(self._task.behaviour.buffer_bytes):
            return Cause.OUT_OF_MEMORY, f"It failed while the device was short of memory. {reason}"
        return cause, reason

"""Judge one kernel from loading to verdict."""

import re
from dataclasses import replace

import torch

from sitegen.evaluation.jobs import JudgeKernel
from sitegen.evaluation.judging.audit import Findings
from sitegen.evaluation.judging.bench import Bench
from sitegen.evaluation.judging.candidate import Candidate
from sitegen.evaluation.judging.checking import Checker
from sitegen.evaluation.judging.eager_baseline import EagerBaseline
from sitegen.evaluation.judging.ruling import Ruling
from sitegen.evaluation.judging.shapes import describe_shape
from sitegen.evaluation.judging.shared_memory import SharedMemoryTrial
from sitegen.evaluation.judging.task_file import TaskFile
from sitegen.evaluation.judging.timing import Timer
from sitegen.evaluation.judging.traces import Trace
from sitegen.evaluation.judging.trials import TrialSet
from sitegen.evaluation.judging.worker_process import WorkerProcess
from sitegen.evaluation.runs import run_of
from sitegen.evaluation.worker.requests import Load
from sitegen.model import Flag, Run, Timing, Verdict

_LIBRARY_ONLY_BELOW = 0.01
_RESIZED_TIMEOUT = 10.0
_UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "bytes": 1}


class Examination:
    def __init__(
        self, bench: Bench, task: TaskFile, baseline: EagerBaseline, worker: WorkerProcess, job: JudgeKernel
    ) -> None:
        self._bench, self._task, self._baseline, self._job = bench, task, baseline, job
        self._candidate = Candidate(bench, worker, bench.kernel_buffers, job.timeout, task.spin_ms)
        self._checker = Checker(self._candidate, set())
        self._mode = "train"
        self._flags: dict[Flag, str] = {}
        self.retry_alone = False

    def run(self) -> Run:
        timing, worker = None, self._candidate.worker
        try:
            timing = self._examine()
            verdict, reason = Verdict.VERIFIED, self._praise()
        except Ruling as ruling:
            verdict, reason = self._settle(ruling)
        finally:
            with self._bench.using_device("ending workers"):
                worker.end()
                self._bench.require_health()
        verified = verdict is Verdict.VERIFIED
        run = run_of(self._job.build, self._bench.device, self._job.settings, verdict, reason)
        return replace(
            run,
            log="" if verified else worker.log,
            flags={**run.flags, **self._checker.flags, **self._flags} if verified else run.flags,
            seed=self._job.seed,
            mode=self._mode,
            trials=tuple(self._checker.trials),
            timing=timing,
        )

    def _examine(self) -> Timing:
        artifact = self._job.build.artifact
        assert artifact is not None
        with self._bench.using_device("loading kernels"):
            task = self._task
            self._bench.release_memory()
            self._bench.kernel_buffers.clear(task.buffer_bytes)
            try:
                self._candidate.worker.ask(Load(artifact), self._job.timeout)
            except Ruling as ruling:
                raise _on_loading(ruling) from None
        try:
            timing, trace = self._check_and_time()
        except Ruling as ruling:
            if ruling.verdict is Verdict.WRONG:
                ruling.reason = self._shared_memory_trial().cause_of_failure() or ruling.reason
            raise
        self._shared_memory_trial().run(self._checker)
        if trace.own_share is not None and trace.own_share < _LIBRARY_ONLY_BELOW:
            self._flags[Flag.LIBRARY_ONLY] = (
                f"Its own kernels take {trace.own_share:.1%} of its time; a library does the rest."
            )
        if trace.other_streams:
            self._flags[Flag.SIDE_STREAM] = "It runs work on streams other than the default; all are timed."
        if self._answers_vary(task.trials(self._mode)[0], reseed=False):
            self._flags[Flag.NONDETERMINISTIC] = "Two calls on the same inputs gave different outputs."
        self._try_another_size()
        return timing

    def _check_and_time(self) -> tuple[Timing, Trace]:
        trials, findings = self._pass_trials_in_some_mode()
        for configured in self._task.configured_trials(self._mode):
            self._run_trials(configured, describe_shape(configured.reference.program.shape))
        kernel = self._job.build.kernel
        timer = Timer(self._bench, self._task, self._baseline, trials, self._candidate, self._checker, kernel)
        return timer.measure(findings.essential)

    def _shared_memory_trial(self) -> SharedMemoryTrial:
        trials, _ = self._task.trials(self._mode)
        return SharedMemoryTrial(self._bench, trials, self._candidate, self._job.build.kernel)

    def _pass_trials_in_some_mode(self) -> tuple[TrialSet, Findings]:
        failures: list[tuple[Ruling, str, Checker]] = []
        for mode in self._task.modes:
            trials, findings = self._task.trials(mode)
            self._mode, self._checker = mode, Checker(self._candidate, findings.essential)
            try:
                self._run_trials(trials)
                if not findings.untestable:
                    return trials, findings
                failures.append((Ruling(Verdict.UNTESTABLE, findings.untestable), mode, self._checker))
            except Ruling as ruling:
                if ruling.verdict is not Verdict.WRONG and not failures:
                    raise
                if ruling.verdict is Verdict.NOT_RUN:
                    raise
                if ruling.verdict is not Verdict.WRONG:
                    break  # it wasn't written for eval mode, so train mode's failure is the one to report
                failures.append((self._unless_random(ruling, trials), mode, self._checker))
        telling, self._mode, self._checker = max(failures, key=self._how_telling)
        if len(failures) > 1 and telling.verdict is Verdict.WRONG:
            telling.reason += f". That is in {self._mode} mode; the other mode fails too"
        elif len(failures) > 1:
            other = f". That is in {self._mode} mode, and it can't be verified in the other"
            telling.reason = telling.reason.rstrip(".") + other
        raise telling

    def _how_telling(self, failure: tuple[Ruling, str, Checker]) -> tuple[bool, bool, int, float]:
        """Prefer a mode without randomness, and then the one that the kernel came closest to."""
        ruling, mode, checker = failure
        error = checker.trials[-1].error if checker.trials else None
        decidable = not (self._task.draws_in_kernel[mode] or self._task.unrepeatable[mode])
        return decidable, ruling.verdict is Verdict.UNTESTABLE, len(checker.passed), -(error or 1e30)

    def _unless_random(self, ruling: Ruling, trials: TrialSet) -> Ruling:
        """A kernel that draws its own random numbers can't match the reference's, and needn't be wrong."""
        draws = self._task.draws_in_kernel
        last = self._checker.trials[-1]
        if self._checker.passed or last.error is None or not any(draws.values()):
            return ruling
        if self._answers_vary(trials, reseed=True) or (draws[trials.mode] and self._mentions_randomness()):
            reason = "The reference draws random numbers, and the kernel's own can't be matched to them"
            return Ruling(Verdict.UNTESTABLE, reason)
        return ruling

    def _mentions_randomness(self) -> bool:
        return bool(re.search("rand|philox|seed|dropout", self._job.build.kernel.source or "", re.IGNORECASE))

    def _run_trials(self, trials: TrialSet, label: str = "") -> None:
        with self._bench.using_device("trials"):
            for trial in trials:
                case, expectation = trials.open(trial)
                self._bench.release_memory()
                self._checker.call(trials, case, expectation, label)
                del case, expectation  # or two trials' tensors would be alive at once

    def _answers_vary(self, trials: TrialSet, *, reseed: bool) -> bool:
        """A worker sees an input twice only when nothing is timed afterwards."""
        with self._bench.using_device("trials"):
            case, _ = trials.open(trials.trials[0])
            answers = []
            for seed in (case.seed, case.seed + reseed):
                repeated = replace(case, seed=seed)
                answer = self._candidate.call(trials.reference, repeated, trials.mode, self._task.output_room)
                answers.append([output.reshape(-1).view(torch.uint8).clone() for output in answer.outputs])
            return not all(map(torch.equal, *answers))

    def _try_another_size(self) -> None:
        """Last, because a kernel written for one size may well crash or hang at another."""
        if not (trials := self._task.resized_trial(self._mode)):
            return
        judged, self._checker = self._checker, Checker(self._candidate, set())
        self._candidate.timeout = min(self._candidate.timeout, _RESIZED_TIMEOUT)
        try:
            self._run_trials(trials, label := describe_shape(trials.reference.program.shape))
        except Ruling as ruling:
            if ruling.verdict is not Verdict.NOT_RUN:
                cause = ruling.reason if label in ruling.reason else f"With {label}: {ruling.reason}"
                self._flags[Flag.FIXED_SHAPE] = f"It only works at the task's own sizes. {cause}."
        finally:
            judged.trials += self._checker.trials
            self._checker = judged

    def _praise(self) -> str:
        mode = f" in {self._mode} mode" if len(self._task.modes) > 1 else ""
        passed = sum(trial.passed for trial in self._checker.trials)
        return f"Matches the reference{mode} on {passed} trials and in every timed call."

    def _settle(self, ruling: Ruling) -> tuple[Verdict, str]:
        verdict, reason = ruling.verdict, ruling.reason.rstrip(".") + "."
        self.retry_alone = ruling.retry_alone
        wanted = re.search(r"[Tt]ried to allocate ([\d.]+) (KiB|MiB|GiB|bytes)", reason)
        if wanted and float(wanted[1]) * _UNITS[wanted[2]] > self._bench.device.memory_bytes:
            self.retry_alone = False
            return Verdict.CRASHED, f"It tried to allocate {wanted[1]} {wanted[2]}, more than the device has."
        if verdict is Verdict.CRASHED and re.search("invalid (configuration )?argument", reason):
            reason += " Usually a launch asks for too many threads or too much shared memory."
        if verdict is Verdict.TIMEOUT and reason.startswith("No answer"):
            reason += (
                " Look for an endless loop or a barrier that not every thread reaches, or raise --timeout."
            )
        if verdict is Verdict.WRONG and (unmatched := self._candidate.unmatched):
            names = ", ".join(f"`{name:.80}`" for name in unmatched[:5])
            reason = f"No weight of the reference matches {names}, by name or by shape. {reason}"
        return verdict, reason


def _on_loading(ruling: Ruling) -> Ruling:
    if ruling.verdict is Verdict.CRASHED and re.match(
        "(Import|ModuleNotFound|Attribute)Error", ruling.reason
    ):
        missing_package = ruling.reason.startswith("ModuleNotFoundError")
        verdict = Verdict.NOT_RUN if missing_package else Verdict.BUILD_FAILED
        return Ruling(verdict, f"It doesn't load: {ruling.reason}")
    ruling.reason += ", while it was being loaded"
    return ruling

"""Make the records that say what became of a job."""

from sitegen.evaluation.compiling import Build
from sitegen.evaluation.device import Device
from sitegen.evaluation.jobs import Job, JudgeKernel, TimeCompiled
from sitegen.model import PROTOCOL, CompileBaseline, Record, Run, Verdict


def run_of(build: Build, device: Device, settings: dict[str, str], verdict: Verdict, reason: str) -> Run:
    return Run(
        task=build.kernel.task.digest,
        kernel=build.kernel.digest,
        device=device.environment.device,
        protocol=PROTOCOL,
        environment=device.environment,
        verdict=verdict,
        reason=reason,
        log=build.log if build.artifact is None else "",
        flags=dict(build.flags),
        settings=settings,
        compiler=build.report,
    )


def failure_of(job: Job, device: Device, reason: str) -> Record:
    """For a fault of the harness, the machine or the task. The job is tried again next time."""
    if isinstance(job, JudgeKernel):
        return run_of(job.build, device, job.settings, Verdict.NOT_RUN, reason)
    return baseline_of(job, device, reason)


def baseline_of(job: TimeCompiled, device: Device, unavailable: str = "") -> CompileBaseline:
    return CompileBaseline(
        task=job.task.digest,
        device=device.environment.device,
        protocol=PROTOCOL,
        torch=device.environment.torch,
        mode=job.mode,
        unavailable=unavailable,
    )

"""Take kernels through every tool, a batch at a time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sitegen.evaluation.device import Device
from sitegen.evaluation.profiling.job import ProfileJob
from sitegen.evaluation.profiling.nsight import NsightPass
from sitegen.evaluation.profiling.process import Context, StoppedError
from sitegen.evaluation.profiling.sanitizer import sanitize
from sitegen.evaluation.profiling.survey import Survey
from sitegen.model import Language, NsightProfile, Record, SanitizerReport, Task

# A process costs about as much to start as a dozen launches cost to profile; an interrupt loses one process.
_BATCH = 32


def profile_kernels(
    jobs: Sequence[ProfileJob], device: Device, *, timeout: float, stop: threading.Event | None = None
) -> Iterator[tuple[Task, Record]]:
    """One record for everything wanted; where a tool can't deliver, its `unavailable` says why.

    `timeout` is the time allowed for one call without a tool. Once `stop` is set, no more records come.
    The device's lock is never held while the caller has control.
    """
    context = Context(device, timeout, stop or threading.Event())
    survey, nsight = Survey(context), NsightPass(context)
    with suppress(StoppedError):
        for start in range(0, len(jobs), _BATCH):
            # Python kernels go last, since a process ends after a kernel that changes torch.
            batch = sorted(
                jobs[start : start + _BATCH], key=lambda job: job.kernel.language is Language.PYTHON
            )
            profiled = [job for job in batch if NsightProfile in job.wanted]
            yield from survey.run(batch, count_launches=not nsight.unavailable)
            yield from nsight.run(profiled, survey.launches)
            yield from sanitize([job for job in batch if SanitizerReport in job.wanted], context)

"""Say whose fault it is that a worker raised or died."""

import re
import signal
from typing import Any

from sitegen.evaluation.judging.failure import Failure
from sitegen.evaluation.machine.isolation import scrub_log
from sitegen.evaluation.machine.sharing import WITHOUT_A_DISPLAY
from sitegen.model import Cause

_SENT_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
# Statuses that the CUDA runtime and the driver number alike.
_OUT_OF_MEMORY = 2
_BAD_LAUNCH = {1, 9}  # invalid value, invalid configuration
_SICK_DEVICE = {4, 46, 100, 214, 220}  # shutting down, unavailable, no device, ECC and NVLink errors
_OLD_DRIVER = {35, 36, 221, 222, 803, 804}  # older than the runtime or the PTX, or at odds with its own parts
_WATCHDOG = 702  # a card that draws a display ends any launch after a few seconds


def blame_death(status: int | None, excess: str = "") -> Failure:
    """`status` is None if it had to be killed, and `excess` says so if that was for its memory."""
    if excess:
        return Failure(Cause.OUT_OF_MEMORY, excess)
    if status is None:
        return Failure(Cause.CRASH, "It closed its connection without returning an output")
    if status >= 0:
        return Failure(Cause.CRASH, f"It ended the process (status {status}) without an output")
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    if -status in _SENT_FROM_OUTSIDE:
        return Failure(Cause.KILLED, f"Its process was stopped from outside ({name})")
    if -status == signal.SIGALRM:  # a worker sets this alarm once `forward` has returned
        advice = "Look for an endless loop or a barrier that not every thread reaches, or give --timeout"
        return Failure(
            Cause.HANG, f"Its GPU work ran for over 3 s and 1,000 times the reference's time. {advice}"
        )
    return Failure(Cause.CRASH, f"{signal.strsignal(-status)} ({name})")


def blame_exception(facts: dict[str, Any], device_bytes: int, *, loading: bool = False) -> Failure:
    """`facts` are those of `worker.errors.describe`."""
    said, status = _in_words(str(facts["error"])), facts.get("cuda_status")
    status = status if isinstance(status, int) else 0
    if fault := facts.get("machine_fault"):
        return Failure(Cause.MACHINE_FAILED, scrub_log(str(fault), 600))
    refused = facts.get("refused_bytes")
    if isinstance(refused, int) and refused > device_bytes:
        return Failure(Cause.CRASH, f"It tried to allocate {refused >> 30:,} GiB, more than the device has")
    if refused or status == _OUT_OF_MEMORY:
        return Failure(Cause.OUT_OF_MEMORY, f"Out of memory: {said}")
    if status in _SICK_DEVICE or facts.get("disk_full"):
        return Failure(Cause.MACHINE_FAILED, f"The machine failed: {said}")
    if facts.get("unshared"):
        return Failure(Cause.MACHINE_FAILED, said)
    if status in _OLD_DRIVER:
        return Failure(Cause.MACHINE_FAILED, f"The NVIDIA driver can't run this build; update it. {said}")
    if status == _WATCHDOG:
        return Failure(
            Cause.MACHINE_FAILED, f"The display's watchdog ended a long launch; {WITHOUT_A_DISPLAY}"
        )
    if facts.get("needs_a_gpu"):
        return Failure(Cause.NEEDS_A_GPU, f"It probably needs a GPU, and the device is the CPU. {said}")
    if facts.get("missing_package"):
        return Failure(Cause.NOT_INSTALLED, f"It needs a package that this machine lacks: {said}")
    if loading and facts.get("unloadable"):
        return Failure(Cause.BUILD_ERROR, f"It doesn't load: {said}")
    if status in _BAD_LAUNCH:
        said += ". Usually a launch asks for too many threads or too much shared memory"
    return Failure(Cause.CRASH, said)


def _in_words(text: str) -> str:
    """An exception's text as the start of a sentence."""
    said = re.sub(r"^(RuntimeError|DriverError|SharingError|AcceleratorError): ", "", text).strip()
    if accepted := re.search(r"incompatible function arguments.*?1\. (\([^\n]*\))", said, re.DOTALL):
        parameters = accepted[1].replace("torch.", "").replace("typing.", "")
        said = f"`forward` doesn't accept the arguments that the task passes; it takes {parameters}"
    said = scrub_log(said.partition("\n")[0][:400]).rstrip(".")
    return said if re.match(r"[A-Z`]", said) else f"It raised: {said}"

"""Run a compiler so that it yields the CPU to measurements and never outlives its caller."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sitegen.evaluation.isolation import clean_environment

TIME_LIMIT = 1200.0  # seconds; a full unit takes a tenth of this
_OUTPUT_LIMIT = 64 << 20

# A parent-death signal would reach nvcc but not the tools it starts. This watcher kills the whole
# process group when our end of its pipe closes, which even `kill -9` brings about.
_WATCHED = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec nice -n 15 "$@" </dev/null 3<&-'

# Compilers quote source with an indent, so a kernel's own text can't pass for one of these.
_KILLED = re.compile(
    r"^(?:Killed|Terminated)$|^\S+ (?:fatal )?(?:error|fatal) *: .*(?:died due to signal (?:9|15|2)\b|"
    r"(?:Killed|Terminated|Interrupt) signal terminated|terminated with signal (?:9|15|2)\b|"
    r"Memory allocation failure|memory exhausted)|^(?:\S+: )?(?:[Cc]atastrophic error: |LLVM ERROR: )?"
    r"(?:out of memory|virtual memory exhausted)|^\S+: .*Cannot allocate memory$",
    re.MULTILINE,
)
_DISK_FULL = re.compile(r"^\S.*(?:No space left on device|Disk quota exceeded)", re.MULTILINE)


class Stopped(Exception):
    """The caller no longer wants the result."""


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    timed_out: bool = False

    @property
    def killed(self) -> bool:
        signals = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        by_signal = any(self.code in (-number, 128 + number) for number in signals)
        return self.code != 0 and not self.timed_out and (by_signal or bool(_KILLED.search(self.output)))


def run_tool(
    command: Sequence[str],
    folder: Path,
    stopped: Callable[[], bool],
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """Raises Stopped, or OSError if the disk is full."""
    environment = clean_environment() | {"TMPDIR": str(folder), "LC_ALL": "C"} | dict(variables or {})
    deadline = time.monotonic() + TIME_LIMIT
    with (
        tempfile.TemporaryFile(dir=folder) as log,
        subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            process_group=0,
        ) as process,
    ):
        try:
            while process.poll() is None and time.monotonic() < deadline:
                if stopped():
                    raise Stopped
                time.sleep(0.02)
            timed_out = process.poll() is None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        finished = Finished(process.wait(), log.read(_OUTPUT_LIMIT).decode(errors="replace"), timed_out)
    if finished.code != 0:
        # A tool that can't write may not be able to say so either.
        disk = os.statvfs(folder)
        if disk.f_bavail * disk.f_frsize < 1 << 20 or _DISK_FULL.search(finished.output):
            raise OSError("No space left on device")
    return finished

"""What everything in the store has in common."""

from dataclasses import dataclass, field
from datetime import UTC, datetime


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True, kw_only=True)
class Record:
    """Reported data uses the same records, with these fields left empty."""

    task: str = ""  # Task.digest
    kernel: str = ""  # Kernel.digest; empty in a record about the task
    device: str = ""  # Environment.device; empty where no device is involved
    created: str = field(default_factory=_now)

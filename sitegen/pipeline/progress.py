"""Show how far a stage is, and how long is left: a bar on a terminal, a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn

from sitegen.pipeline.terminal import console, say

_SECONDS_BETWEEN_LINES = 20


def spoken_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def progress(label: str, total: int, expected_seconds: float) -> Iterator[Callable[[int], None]]:
    """Yields the function to call as items finish. Until some have, the time left is the estimate's."""
    began = printed = time.monotonic()
    done = 0
    columns = (
        SpinnerColumn(),
        TextColumn(label),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}"),
    )
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    row = bar.add_task(f"about {spoken_duration(expected_seconds)} left", total=total)

    def advance(count: int) -> None:
        nonlocal done, printed
        done, now = done + count, time.monotonic()
        trust = min(done / min(total, 50), 1.0)
        pace = trust * (now - began) / max(done, 1) + (1 - trust) * expected_seconds / total
        left = f"about {spoken_duration(pace * (total - done))} left"
        bar.update(row, completed=done, description=left)
        if not console.is_terminal and now - printed > _SECONDS_BETWEEN_LINES and done < total:
            printed = now
            say(f"{label}: {done:,} of {total:,}, {left}.")

    with bar:
        yield advance

"""Notice changed files by polling, which also works on network disks and for folders not yet made."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_LEAST_PAUSE = 0.25
_PAUSE_PER_SCAN = 10  # watching a large collection takes a tenth of a core at most
_EDITOR_LITTER = ("~", ".swp", ".swx", ".tmp", "__pycache__")

_Stamps = dict[str, tuple[int, int, int]]


class Watcher:
    """Make it before the build reads the files, so that an edit during the build isn't missed."""

    def __init__(self, paths: Iterable[Path], *, store: Path, ignored: Iterable[Path] = ()) -> None:
        self._paths = {str(path.resolve()) for path in paths}
        self._store = str(store.resolve())
        self._ignored = {self._store, *(str(path.resolve()) for path in ignored)}
        self._seen = self._scan()

    def wait(self) -> Path:
        """Block until something changes, and name one path that did."""
        while True:
            started = time.monotonic()
            if changed := self.changes():
                time.sleep(_LEAST_PAUSE)  # an editor saves in several steps
                return changed[-1]
            time.sleep(max(_LEAST_PAUSE, _PAUSE_PER_SCAN * (time.monotonic() - started)))

    def changes(self) -> list[Path]:
        before, self._seen = self._seen, self._scan()
        return sorted({Path(path) for path, _ in before.items() ^ self._seen.items()})

    def _scan(self) -> _Stamps:
        visited: set[int] = set()
        found = [entry for path in self._paths for entry in self._files(path, visited)]
        # Stored files never change, so a task's folder speaks for the thousands in it.
        with suppress(OSError):
            found += [(entry.path, entry.stat()) for entry in os.scandir(self._store)]
        return {path: (status.st_mtime_ns, status.st_size, status.st_ino) for path, status in found}

    def _files(self, path: str, visited: set[int]) -> Iterator[tuple[str, os.stat_result]]:
        with suppress(OSError):  # missing, or removed while we look
            status = Path(path).stat()
            if not Path(path).is_dir():
                yield path, status
            elif (identity := hash((status.st_dev, status.st_ino))) not in visited:  # links can form a loop
                visited.add(identity)
                for entry in os.scandir(path):
                    litter = entry.name.startswith((".", "#")) or entry.name.endswith(_EDITOR_LITTER)
                    if not litter and entry.path not in self._ignored:
                        yield from self._files(entry.path, visited)

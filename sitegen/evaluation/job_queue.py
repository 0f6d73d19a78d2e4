"""Hand jobs to judges so that each task's references are, as far as possible, worked out once."""

import threading
from collections import Counter, deque

from sitegen.evaluation.jobs import Job

_WORTH_SHARING = 4  # jobs waiting per judge, above which repeating a task's references pays


class JobQueue:
    def __init__(self) -> None:
        self._waiting: dict[str, deque[Job]] = {}
        self._current: dict[object, str] = {}  # the task that each judge has open
        self._closed = False
        self._changed = threading.Condition()

    def put(self, job: Job) -> None:
        with self._changed:
            self._waiting.setdefault(job.task.digest, deque()).append(job)
            self._changed.notify_all()

    def close(self) -> None:
        """No more jobs will come."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def take(self, judge: object) -> Job | None:
        """None once there is nothing left for this judge to do."""
        with self._changed:
            while (task := self._choose(judge)) is None:
                if self._closed:
                    self._current.pop(judge, None)
                    return None
                self._changed.wait()
            self._current[judge] = task
            job = self._waiting[task].popleft()
            if not self._waiting[task]:
                del self._waiting[task]
            return job

    def _choose(self, judge: object) -> str | None:
        if (current := self._current.get(judge)) in self._waiting:
            return current
        judges = Counter(self._current.values())
        if unclaimed := next((task for task in self._waiting if task not in judges), None):
            return unclaimed
        backlog = {task: len(jobs) / judges[task] for task, jobs in self._waiting.items()}
        longest = max(backlog, key=backlog.__getitem__, default=None)
        return longest if longest and backlog[longest] > _WORTH_SHARING else None

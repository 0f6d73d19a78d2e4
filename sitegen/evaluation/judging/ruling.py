"""How any step of judging ends it early."""

from sitegen.model import Verdict


class Ruling(Exception):
    def __init__(self, verdict: Verdict, reason: str, *, retry_alone: bool = False) -> None:
        super().__init__(reason)
        self.verdict = verdict
        self.reason = reason
        self.retry_alone = retry_alone  # other work on the device may be to blame

"""Data for the browser. It travels as scripts, because `fetch` doesn't work from file://."""

import json
import math
from collections.abc import Sequence
from typing import Any

from sitegen.analysis.ranking import Board
from sitegen.analysis.results import Entry, Result
from sitegen.model import Flag, Verdict

_VERDICTS, _FLAGS = list(Verdict), [*Flag, "older protocol"]


def data_script(name: str, value: Any) -> str:
    """JSON.parse reads a large value faster than the script parser, and gives `__proto__` no meaning."""
    text = json.dumps(json.dumps(value, separators=(",", ":"), allow_nan=False))
    return f"window.{name}=JSON.parse({text});\n".replace("<", "\\u003c")


def explorer_script(boards: Sequence[Board], devices: Sequence[str]) -> str:
    """Rows are arrays, and flags are bits, to keep it small; static/explorer.js unpacks them."""
    rows = []
    for index, board in enumerate(boards):
        shown = set(board.shown)
        rows += [_explorer_row(index, entry, entry in shown, devices) for entry in board.entries]
    tasks = [(board.task.slug, board.task.title, board.task.level) for board in boards]
    return data_script(
        "sitegenKernels",
        {"tasks": tasks, "devices": devices, "verdicts": _VERDICTS, "flags": _FLAGS, "rows": rows},
    )


def _explorer_row(task: int, entry: Entry, has_page: bool, devices: Sequence[str]) -> list[Any]:
    kernel, reported = entry.kernel, entry.kernel.reported
    claim = (reported.correct, _short(entry.claim), _short(reported.runtime_ms)) if reported else 0
    results = [_explorer_result(entry.results.get(device)) for device in devices]
    return [task, kernel.entrant, kernel.name, kernel.slug if has_page else "", claim, *results]


def _explorer_result(result: Result | None) -> list[Any] | int:
    if result is None:
        return 0
    flags = sum(1 << _FLAGS.index(flag) for flag in result.flags) + (result.outdated << len(Flag))
    return [_VERDICTS.index(result.verdict), flags, _short(result.speedup), _short(result.runtime_ms)]


def _short(value: float | None) -> float | None:
    return float(f"{value:.6g}") if value and math.isfinite(value) else None

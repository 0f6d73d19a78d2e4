"""Turn the profile and lint cells that a source reports into the records that measuring gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sitegen.model import (
    Diagnostic,
    Launch,
    Lint,
    Metric,
    NsightProfile,
    NsightRule,
    Operator,
    OperatorProfile,
    Reported,
)
from sitegen.parsers.clang_tidy import parse_clang_tidy
from sitegen.parsers.error_cause import error_cause, strip_paths
from sitegen.parsers.literal import parse_literal

R = TypeVar("R")


@dataclass(frozen=True)
class Details:
    nsight: NsightProfile | None = None
    operators: OperatorProfile | None = None
    lint: Lint | None = None
    warnings: tuple[str, ...] = ()  # one for each cell that could not be read


def read_details(reported: Reported | None) -> Details:
    """Never raises: an unreadable cell gives None and a warning."""
    if reported is None:
        return Details()
    warnings: list[str] = []

    def read(column: str, cell: str | None, convert: Callable[[dict[str, Any]], R | None]) -> R | None:
        try:
            value = parse_literal(cell) if cell else None
            return convert(_mapping(value, "it")) if value else None
        except (ValueError, OverflowError) as error:
            warnings.append(f"The {column} cell is left out: {error}.")
            return None

    return Details(
        read("NCU_Profile", reported.nsight_cell, _nsight),
        read("Torch_Profile", reported.operators_cell, _operators),
        read("Clang_Tidy", reported.lint_cell, _lint),
        tuple(warnings),
    )


def _nsight(cell: dict[str, Any]) -> NsightProfile | None:
    if "metrics" not in cell and "rules" not in cell:
        raise ValueError("it has neither 'metrics' nor 'rules'")
    metrics = []
    for name, fields in _mapping(cell.get("metrics") or {}, "'metrics'").items():
        value = _mapping(fields, "a metric").get("avg_value")
        if value is not None:
            value = _text(value) if isinstance(value, str) else _number(value)
            metrics.append(Metric("", _text(name), _text(fields.get("unit")), value))
    rules = [
        NsightRule(
            _text(name), _text(_mapping(fields, "a rule").get("type")), _text(fields.get("description"))
        )
        for name, fields in _mapping(cell.get("rules") or {}, "'rules'").items()
    ]
    if not metrics and not rules:
        return None
    return NsightProfile(launches=(Launch("", metrics=tuple(metrics), rules=tuple(rules)),), created="")


def _operators(cell: dict[str, Any]) -> OperatorProfile:
    operators = tuple(_operator(name, _mapping(fields, "an event")) for name, fields in cell.items())
    return OperatorProfile(operators=operators, created="")


def _operator(name: str, fields: dict[str, Any]) -> Operator:
    def amount(key: str) -> float:
        value = _number(fields.get(key) or 0)
        return value if math.isfinite(value) else 0.0

    return Operator(
        name=_text(name),
        cpu_us=amount("cpu_time_total"),
        self_cpu_us=amount("self_cpu_time_total"),
        device_us=amount("device_time_total"),
        self_device_us=amount("self_device_time_total"),
        cpu_bytes=int(amount("cpu_memory_usage")),
        device_bytes=int(amount("device_memory_usage")),
    )


def _lint(cell: dict[str, Any]) -> Lint:
    output = cell.get("stdout") or ""
    if "stdout" not in cell or not isinstance(output, str):
        raise ValueError("it has no text under 'stdout'")
    diagnostics = [
        _shown(diagnostic, own=path.endswith((".cu", ".cpp")))
        for path, found in parse_clang_tidy(_encodable(output)).items()
        for diagnostic in found
    ]
    if cell.get("errored") and not diagnostics:
        cause = error_cause(_text(cell.get("stderr"))) or "no reason is given"
        return Lint(tool="clang-tidy", unavailable=f"clang-tidy failed: {cause}", created="")
    return Lint(diagnostics=tuple(diagnostics), tool="clang-tidy", created="")


def _shown(diagnostic: Diagnostic, own: bool) -> Diagnostic:
    """Without private paths, and without line numbers that belong to another file."""
    if own and "/" not in diagnostic.message and not any("/" in note.message for note in diagnostic.notes):
        return diagnostic
    place: dict[str, Any] = {} if own else {"line": None, "column": None}
    notes = tuple(replace(note, message=strip_paths(note.message), **place) for note in diagnostic.notes)
    return replace(diagnostic, message=strip_paths(diagnostic.message), notes=notes, **place)


def _mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not a dictionary")
    return value


def _number(value: Any) -> float:
    if not isinstance(value, float | int):
        raise ValueError(f"{value!r:.40} is not a number")
    return float(value)


def _text(value: Any) -> str:
    text = "" if value is None else _encodable(str(value))
    return strip_paths(text) if "/" in text else text


def _encodable(text: str) -> str:
    """An escape can spell half a surrogate pair, which no page could be written with."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()

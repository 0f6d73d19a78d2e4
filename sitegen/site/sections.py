"""Shape profiles, warnings and logs for the templates. Reported and measured ones go the same way."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sitegen.analysis.metrics import MetricRow, call_seconds, group_metrics, total_seconds
from sitegen.model import Diagnostic, Launch, NsightProfile, NsightRule, Operator, OperatorProfile
from sitegen.parsers.compiler import MODULE_NAME
from sitegen.parsers.nsight import short_name

_LAUNCHES_IN_FULL = 8  # a network's forward launches hundreds of library functions
_LOG_LINE, _LOG_HEAD, _LOG_TAIL = 400, 3000, 4000  # characters
_CHECK = re.compile(r"(clang-analyzer|[a-z0-9]+)-([A-Za-z0-9._-]+)")
_UNIT_NAMESPACE = re.compile(f"{MODULE_NAME.pattern}::")
_CHECKS_URL = "https://clang.llvm.org/extra/clang-tidy/checks"


@dataclass(frozen=True)
class LaunchSection:
    launch: Launch
    name: str
    total_ms: float
    share: float | None  # of the call's time under the profiler
    groups: dict[str, list[MetricRow]]  # empty for the many short launches of a long list
    rules: list[NsightRule]


def launch_sections(profile: NsightProfile) -> list[LaunchSection]:
    """Longest first."""
    timed = sorted(
        ((total_seconds(launch), launch) for launch in profile.launches), key=lambda pair: -pair[0]
    )
    whole = call_seconds(profile)
    return [
        LaunchSection(
            launch,
            short_name(launch.function),
            seconds * 1000,
            seconds / whole if whole else None,
            group_metrics(launch.metrics) if place < _LAUNCHES_IN_FULL else {},
            sorted(launch.rules, key=lambda rule: (-(rule.speedup_percent or 0), rule.type == "INF")),
        )
        for place, (seconds, launch) in enumerate(timed)
    ]


def as_written(function: str) -> str:
    """Without the namespace that a kernel gets in a shared translation unit."""
    return _UNIT_NAMESPACE.sub("", function)


def busiest_operators(profile: OperatorProfile) -> list[Operator]:
    return sorted(
        profile.operators, key=lambda operator: (-operator.device_us, -operator.cpu_us, operator.name)
    )


def by_check(diagnostics: Iterable[Diagnostic]) -> dict[str, list[Diagnostic]]:
    groups: dict[str, list[Diagnostic]] = {}
    for diagnostic in sorted(
        diagnostics, key=lambda found: (found.severity != "error", found.check, found.line or 0)
    ):
        groups.setdefault(diagnostic.check, []).append(diagnostic)
    return groups


def check_documentation(check: str) -> str:
    """The address of a clang-tidy check's page; empty for a name that has none."""
    first = check.partition(",")[0]
    if first.startswith("clang-diagnostic-"):
        flag = first.removeprefix("clang-diagnostic-")
        return "" if flag == "error" else f"https://clang.llvm.org/docs/DiagnosticsReference.html#w{flag}"
    match = _CHECK.fullmatch(first)
    return f"{_CHECKS_URL}/{match[1]}/{match[2]}.html" if match else ""


def shorten_log(log: str) -> str:
    """The first error is near the start and the cause at the end; compiler command lines are noise."""
    lines = log.strip().splitlines()
    text = "\n".join(
        line if len(line) <= _LOG_LINE else f"{line[: _LOG_LINE - 100]} … {line[-97:]}" for line in lines
    )
    if len(text) <= _LOG_HEAD + _LOG_TAIL:
        return text
    head, tail = text[:_LOG_HEAD].rpartition("\n")[0], text[-_LOG_TAIL:].partition("\n")[2]
    left_out = text.count("\n") - head.count("\n") - tail.count("\n") - 1
    return f"{head}\n[{left_out:,} lines left out]\n{tail}"

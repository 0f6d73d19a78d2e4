"""Rules on single lines of a kernel, from the profile of its lines."""

from collections.abc import Callable, Collection, Iterator

from sitegen.analysis import hot_lines
from sitegen.analysis.evidence import Basis, Evidence, Finding, Severity
from sitegen.analysis.metrics import call_seconds
from sitegen.analysis.quantities import percent
from sitegen.analysis.stalls import GLOBAL_MEMORY, SHARED_MEMORY
from sitegen.model import HotLine, Transfers

_HOT = 0.2  # of the call's GPU time
_WORTH_ADVICE = 0.05  # of that time, spent in waiting for an access
_WORTH_FIXING = 0.2  # of all the kernel's transfers of that kind, wasted


def hottest_line(evidence: Evidence) -> Iterator[Finding]:
    for line in _own_lines(evidence)[:1]:
        if line.share * _own_share(evidence) >= _HOT and (text := hot_lines.why_it_stalls(line)):
            title = f"{percent(line.share)} of the samples fall on {hot_lines.place_of(line)}"
            yield Finding("hot-line", Severity.INSIGHT, title, text, Basis.MEASURED, _linked(line), 0.85)


def uncoalesced_access(evidence: Evidence) -> Iterator[Finding]:
    if costly := _costly_accesses(evidence, lambda line: line.sectors, GLOBAL_MEMORY):
        fact = hot_lines.uncoalesced_access(costly[0][1])
        advice = "Have neighbouring threads access neighbouring addresses."
        yield _advice("uncoalesced-access", "Uncoalesced access", f"{fact} {advice}", costly)


def bank_conflict(evidence: Evidence) -> Iterator[Finding]:
    if costly := _costly_accesses(evidence, lambda line: line.wavefronts, SHARED_MEMORY):
        fact = hot_lines.bank_conflict(costly[0][1])
        advice = "Pad the array's rows by one element, or swizzle its index, to spread a warp over the banks."
        yield _advice("bank-conflict", "Bank conflicts", f"{fact} {advice}", costly)


def has_wasteful_access(evidence: Evidence) -> bool:
    """Then that is the advice to give, and not the general one for the stalls or the load that it causes."""
    return any(uncoalesced_access(evidence)) or any(bank_conflict(evidence))


def line_stalled_by(evidence: Evidence, *reasons: str) -> int | None:
    """The line of the kernel's own file that these stalls hold up most, or the load that it waits for."""
    lines = (line for line in _own_lines(evidence) if not line.file)
    worst = max(lines, key=lambda line: _stalled(line, reasons), default=None)
    if worst is None or not _stalled(worst, reasons):
        return None
    return worst.waits_for if worst.waits_for and worst.stalls[0][0] in reasons else worst.line


def _costly_accesses(
    evidence: Evidence, of: Callable[[HotLine], Transfers], reasons: Collection[str]
) -> list[tuple[float, HotLine]]:
    """The lines that waste transfers, each with the share of the call that waits for it; costliest first."""
    lines = _own_lines(evidence)
    wasteful = [line for line in lines if hot_lines.is_wasteful(of(line))]
    wasted = sum(of(line).made - of(line).needed for line in wasteful)
    if not wasteful or wasted < _WORTH_FIXING * sum(of(line).made for line in lines):
        return []

    def cost(access: HotLine) -> float:
        waiting = (
            line
            for line in lines
            if line is access or (line.file, line.waits_for) == (access.file, access.line)
        )
        return sum(_stalled(line, reasons) for line in waiting) * _own_share(evidence)

    costs = sorted(((cost(line), line) for line in wasteful), key=lambda pair: -pair[0])
    return [(share, line) for share, line in costs if share >= _WORTH_ADVICE]


def _advice(rule: str, problem: str, text: str, costly: list[tuple[float, HotLine]]) -> Finding:
    (share, worst), *others = costly
    if others:
        text += f" The same goes for {' and '.join(hot_lines.place_of(line) for _, line in others)}."
    title = f"{problem} on {hot_lines.place_of(worst)}"
    return Finding(rule, Severity.ADVICE, title, text, Basis.MEASURED, _linked(worst), share)


def _stalled(line: HotLine, reasons: Collection[str]) -> float:
    return sum(share for reason, share in line.stalls if reason in reasons)


def _own_lines(evidence: Evidence) -> list[HotLine]:
    if not evidence.lines or hot_lines.has_too_few_samples(evidence.lines):
        return []
    files = {"", *(name for name, _ in evidence.kernel.headers)}
    return [line for line in evidence.lines.lines if line.file in files]


def _own_share(evidence: Evidence) -> float:
    """Of the call's GPU time, in the functions whose lines were sampled. The rest is a library's."""
    whole = call_seconds(evidence.nsight) if evidence.nsight else 0.0
    return min(1.0, evidence.lines.seconds / whole) if evidence.lines and whole else 1.0


def _linked(line: HotLine) -> int | None:
    return None if line.file else line.line

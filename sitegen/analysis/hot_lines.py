"""What a line's samples and counters say, in the words that findings, pages and the terminal share."""

from sitegen.analysis.quantities import number, percent
from sitegen.analysis.stalls import stall_of
from sitegen.model import HotLine, LineProfile, Transfers

_WASTEFUL = 1.5  # times the transfers needed; edges and alignment cost less
_WORTH_MENTION = 0.2  # of a line's samples
_FEWEST_SAMPLES = 50  # from which a share of a fifth is known to within about half of itself


def has_too_few_samples(profile: LineProfile) -> bool:
    return 0 < profile.samples < _FEWEST_SAMPLES


def doubt_about(profile: LineProfile) -> str:
    """A sentence, or nothing if the profile has enough samples to go by."""
    if not has_too_few_samples(profile):
        return ""
    return "The kernel is too brief to sample well, so these shares are mostly chance."


def place_of(line: HotLine) -> str:
    return f"line {line.line} of {line.file}" if line.file else f"line {line.line}"


def is_wasteful(transfers: Transfers) -> bool:
    return transfers.made >= _WASTEFUL * transfers.needed > 0


def stall_shares(line: HotLine) -> list[tuple[str, float]]:
    """What its warps are doing, and in what share of the line's own samples; the most common first."""
    shares = [
        (stall_of(reason).doing, min(1.0, share / line.share)) for reason, share in line.stalls if line.share
    ]
    return shares[:1] + [pair for pair in shares[1:] if pair[1] >= _WORTH_MENTION]


def why_it_stalls(line: HotLine) -> str:
    """A sentence or two, or nothing for a line without samples."""
    parts = [f"{doing} ({percent(share)})" for doing, share in stall_shares(line)]
    sentence = f"Its warps are {', or '.join(parts)}." if parts else ""
    return f"{sentence} That data is loaded on line {line.waits_for}." if line.waits_for else sentence


def uncoalesced_access(line: HotLine) -> str:
    """A sentence, or nothing if the line's accesses of global memory are well placed."""
    if not is_wasteful(line.sectors):
        return ""
    return (
        f"Its accesses of global memory are uncoalesced: they touch {_times(line.sectors)} as many 32-byte "
        "sectors as the data fills."
    )


def bank_conflict(line: HotLine) -> str:
    """A sentence, or nothing if the line's accesses of shared memory are well placed."""
    if not is_wasteful(line.wavefronts):
        return ""
    return (
        f"Its accesses of shared memory have bank conflicts: they take {_times(line.wavefronts)} as many "
        "passes as the data needs."
    )


def explanation(line: HotLine) -> list[str]:
    return list(filter(None, (why_it_stalls(line), uncoalesced_access(line), bank_conflict(line))))


def _times(transfers: Transfers) -> str:
    return f"{number(round(transfers.made / transfers.needed, 1))}×"

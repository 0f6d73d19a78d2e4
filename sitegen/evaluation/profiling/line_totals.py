"""Add up the samples of instructions by the line of source that they belong to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from sitegen.evaluation.profiling.line_map import LineMap, OwnLine
from sitegen.model import HotLine, Instruction, Transfers
from sitegen.parsers.compiler import MODULE_NAME
from sitegen.parsers.nsight_source import SampledInstruction, SourceLine

# This bounds a record, and so a page, however far a kernel is unrolled.
INSTRUCTIONS_KEPT = (64,) * 8 + (16,) * 32  # of each line that is kept, from the hottest down
_MOST_STALLS = 4
_LONGEST_TEXT = 160
_DIGITS = 5
_SASS = re.compile(r"(?:@!?\w+ )?(?P<operation>[\w.]+) (?:U?P\w, )?(?:R(?P<result>\d{1,3})\b)?(?P<rest>.*)")
_LOAD = re.compile(r"LD[GSL]?(?:\.|$)")
_REGISTERS_OF_WIDTH = {"64": 2, "128": 4}
_WAITS_FOR_DATA = ("long_sb", "short_sb")


class SampledLaunch(NamedTuple):
    function: str
    seconds: float  # of all its repeats in a call
    repeats: int
    instructions: Sequence[SampledInstruction]


class _Place(NamedTuple):
    file: str
    line: int
    library_text: str = ""


@dataclass
class _Total:
    share: float = 0.0
    stalls: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    waits: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # by the load's line
    sass: dict[tuple[str, int, str], float] = field(default_factory=lambda: defaultdict(float))
    transfers: Counter[str] = field(default_factory=Counter)

    def add(self, instruction: SampledInstruction, weight: float, repeats: int) -> None:
        self.share += instruction.samples * weight
        for reason, samples in instruction.stalls.items():
            self.stalls[reason] += samples * weight
        self.transfers.update(
            sectors=instruction.sectors.made * repeats,
            ideal_sectors=instruction.sectors.needed * repeats,
            wavefronts=instruction.wavefronts.made * repeats,
            ideal_wavefronts=instruction.wavefronts.needed * repeats,
        )


def hot_lines(launches: Sequence[SampledLaunch], line_map: LineMap) -> tuple[HotLine, ...]:
    """Hottest first. Nsight samples each launch at a rate of its own, so launches are weighted by time."""
    totals: dict[_Place, _Total] = defaultdict(_Total)
    whole = sum(launch.seconds for launch in launches)
    for launch in launches:
        instructions = launch.instructions
        if not (samples := sum(instruction.samples for instruction in instructions)):
            continue
        weight = (launch.seconds / whole if whole else 1 / len(launches)) / samples
        places = list(_places(launch, line_map))
        loads = _loads_awaited(instructions, places)
        for instruction, place, load in zip(instructions, places, loads, strict=True):
            total = totals[place]
            total.add(instruction, weight, launch.repeats)
            if instruction.text != "NOP" or instruction.samples:
                offset, text = _relative(instruction, instructions[0].address)
                total.sass[launch.function, offset, text] += instruction.samples * weight
            if load and load.file == place.file:
                total.waits[load.line] += weight * sum(instruction.stalls.get(r, 0) for r in _WAITS_FOR_DATA)
    awaited = {
        (place.file, line): wait for place, total in totals.items() for line, wait in total.waits.items()
    }
    heat = {place: max(total.share, awaited.get(place[:2], 0)) for place, total in totals.items()}
    kept = zip(sorted(heat, key=lambda place: -heat[place]), INSTRUCTIONS_KEPT, strict=False)
    lines = (_line(place, totals[place], most) for place, most in kept if heat[place])
    return tuple(sorted(lines, key=lambda line: (-line.share, line.file, line.line)))


def _places(launch: SampledLaunch, line_map: LineMap) -> Iterator[_Place]:
    """For each instruction, its innermost line in the kernel's files, or else its line in a library.

    ncu lists inlined code under its call only where it begins. Later instructions of a library's line go
    to the call with which that line was last listed. Where none is listed, they go to the call that lies
    nearest to the kernel's latest line.
    """
    paths = {line.path for instruction in launch.instructions for line in instruction.lines}
    unlisted, latest = line_map.triton_calls(launch.function, paths), 0
    calls: dict[SourceLine, tuple[int, OwnLine]] = {}
    for instruction in launch.instructions:
        listed = (line_map.own_line(line.path, line.number, launch.function) for line in instruction.lines)
        # A function stands above its callers.
        own = min(filter(None, listed), key=lambda line: (line.file != "", line.number), default=None)
        known = (calls[line] for line in instruction.lines if line in calls)
        if call := (instruction.address, own) if own else max(known, default=None):
            calls.update(dict.fromkeys(instruction.lines, call))
            latest = call[1].number
            yield _Place(*call[1])
            continue
        path, number, text = instruction.lines[0]
        if callers := unlisted.get((PurePosixPath(path).name, number)):
            yield _Place(*min((abs(caller.number - latest), caller) for caller in callers)[1])
        else:
            yield _Place(MODULE_NAME.sub("cuda", PurePosixPath(path).name), number, text[:_LONGEST_TEXT])


def _loads_awaited(
    instructions: Sequence[SampledInstruction], places: list[_Place]
) -> Iterator[_Place | None]:
    """For each instruction, the place of the latest load whose result it is the first to read.

    A warp is sampled where it uses a value, which can be lines below the load that is slow to bring it.
    """
    pending: dict[int, int] = {}  # a register, and the load that last wrote it
    for index, instruction in enumerate(instructions):
        match = _SASS.fullmatch(instruction.text)
        read = map(int, re.findall(r"\bR(\d{1,3})\b", match["rest"] if match else ""))
        loads = [pending.pop(register) for register in read if register in pending]
        yield places[max(loads)] if loads else None
        if match and match["result"]:
            first, operation = int(match["result"]), match["operation"]
            pending.pop(first, None)
            if _LOAD.match(operation):
                width = max(_REGISTERS_OF_WIDTH.get(part, 1) for part in operation.split("."))
                pending.update(dict.fromkeys(range(first, first + width), index))


def _relative(instruction: SampledInstruction, start: int) -> tuple[int, str]:
    """Its offset and its text, with the targets of branches as offsets too."""

    def shortened(match: re.Match[str]) -> str:
        offset = int(match[0], 16) - start
        return f"{offset:#06x}" if 0 <= offset < 1 << 24 else match[0]

    return instruction.address - start, re.sub(r"0x[0-9a-f]{9,16}\b", shortened, instruction.text)


def _line(place: _Place, total: _Total, most_instructions: int) -> HotLine:
    stalls = sorted(total.stalls.items(), key=lambda pair: -pair[1])[:_MOST_STALLS]
    hottest = sorted(total.sass, key=lambda key: -total.sass[key])[:most_instructions]
    load = max(total.waits, key=total.waits.__getitem__, default=place.line)
    counts = total.transfers
    return HotLine(
        place.file,
        place.line,
        round(total.share, _DIGITS),
        stalls=tuple((reason, round(share, _DIGITS)) for reason, share in stalls),
        waits_for=load if load != place.line and 2 * total.waits[load] > total.share else None,
        sectors=Transfers(counts["sectors"], counts["ideal_sectors"]),
        wavefronts=Transfers(counts["wavefronts"], counts["ideal_wavefronts"]),
        sass=tuple(Instruction(*key, round(total.sass[key], _DIGITS)) for key in sorted(hottest)),
        instructions=len(total.sass),
        library_text=place.library_text,
    )

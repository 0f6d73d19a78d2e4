"""A kernel's hot lines as its page and the terminal show them, and the script that holds their SASS."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from sitegen.analysis import hot_lines
from sitegen.analysis.evidence import Evidence
from sitegen.analysis.quantities import percent
from sitegen.model import HotLine, Kernel, LineProfile, source_digest
from sitegen.site.gather import Gatherer
from sitegen.site.scripts import data_script
from sitegen.store.codec import KINDS

_SHOWN_AT_FIRST = 5
_WORTH_SHOWING = 0.03  # of the samples
_LONGEST_TEXT = 160
# Empty, with the figure drawn by CSS, so that copying the source doesn't copy it.
_SHARE = Markup(
    '<span class="heat" style="--heat:{heat:.2f}"{target}>'
    '<a href="#{anchor}" data-share="{share}" aria-label="Line {line}: {share} of the samples"></a></span>'
)


@dataclass(frozen=True)
class LineRow:
    hot: HotLine
    anchor: str  # its id on the page, and its key in the script of SASS
    text: str  # the line itself

    @property
    def share(self) -> str:
        return _short_percent(self.hot.share)

    @property
    def place(self) -> str:
        return hot_lines.place_of(self.hot)

    @property
    def explanation(self) -> list[str]:
        return hot_lines.explanation(self.hot)

    @property
    def problems(self) -> list[str]:
        found = {"uncoalesced": self.hot.sectors, "bank conflicts": self.hot.wavefronts}
        return [name for name, transfers in found.items() if hot_lines.is_wasteful(transfers)]


@dataclass(frozen=True)
class DeviceLines:
    profile: LineProfile
    rows: list[LineRow]  # hottest first

    @property
    def hottest(self) -> list[LineRow]:
        first = self.rows[:_SHOWN_AT_FIRST]
        return first[:1] + [row for row in first[1:] if row.hot.share >= _WORTH_SHOWING]

    @property
    def others(self) -> list[LineRow]:
        return self.rows[len(self.hottest) :]

    @property
    def doubt(self) -> str:
        return hot_lines.doubt_about(self.profile)


class HotLines:
    """For each device that has sampled the kernel's lines or tried to; those with lines first."""

    def __init__(self, evidence: Iterable[Evidence]) -> None:
        found = sorted(
            ((known.kernel, known.lines) for known in evidence if known.lines and known.verified),
            key=lambda pair: not pair[1].lines,
        )
        self.devices = [DeviceLines(profile, _rows(kernel, profile)) for kernel, profile in found]

    def beside(self, source: Markup) -> Markup:
        """The highlighted source, with the first device's share in front of each line that has one."""
        rows = self.devices[0].rows if self.devices else []
        lines = source.split("\n") if rows else [source]
        for row in rows:
            number = row.hot.line
            if not row.hot.file and 0 < number <= len(lines):
                is_target = lines[number - 1].startswith("<mark ")
                lines[number - 1] = _share_before(row, rows[0], is_target) + lines[number - 1]
        return Markup("\n").join(lines)


def hottest_lines(evidence: Evidence) -> list[LineRow]:
    """The lines that a page shows at first."""
    return [row for device in HotLines([evidence]).devices for row in device.hottest]


def sass_script(kernel: Kernel, gatherer: Gatherer) -> str:
    """Each line's instructions as text, under the line's anchor; for static/hot_lines.js."""
    devices = HotLines(gatherer.evidence(kernel).values()).devices
    return data_script(
        "sitegenSass", {row.anchor: _listing(row.hot) for each in devices for row in each.rows}
    )


def has_line_profile(stored_files: Sequence[str]) -> bool:
    """By the names of a kernel's records, so that a rebuild reads none."""
    marker = f".{KINDS[LineProfile]}."
    return any(marker in path.rpartition(os.sep)[2] for path in stored_files)


def _rows(kernel: Kernel, profile: LineProfile) -> list[LineRow]:
    texts = {name: re.split(r"\r\n?|\n", text) for name, text in (*kernel.headers, ("", kernel.source or ""))}
    device = source_digest(profile.device)[:4]
    rows = []
    for rank, line in enumerate(profile.lines, 1):
        written = texts.get(line.file, [])[line.line - 1 : line.line]
        text = (written[0] if written else line.library_text).strip()
        text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
        rows.append(LineRow(line, f"hot-{device}-{rank}", text))
    return rows


def _share_before(row: LineRow, hottest: LineRow, is_target: bool) -> Markup:
    return _SHARE.format(
        heat=row.hot.share / (hottest.hot.share or 1),
        target="" if is_target else Markup(' id="L{}"').format(row.hot.line),
        anchor=row.anchor,
        share=row.share,
        line=row.hot.line,
    )


def _listing(line: HotLine) -> str:
    several = len({instruction.function for instruction in line.sass}) > 1
    rows = []
    for function, instructions in groupby(line.sass, lambda instruction: instruction.function):
        rows += [f"{function}:"] * several
        rows += [
            f"{_short_percent(each.share) if each.share else '':>5}  {each.offset:04x}  {each.text}"
            for each in instructions
        ]
    if (left_out := line.instructions - len(line.sass)) > 0:
        rows.append(f"… and {left_out:,} more with fewer samples")
    return "\n".join(rows)


def _short_percent(share: float) -> str:
    return "<0.1%" if share < 0.001 else percent(share)

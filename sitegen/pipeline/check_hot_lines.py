"""What `sitegen check` says of a kernel's hottest lines."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from sitegen.analysis.evidence import Evidence
from sitegen.analysis.hot_lines import doubt_about
from sitegen.pipeline.terminal import printable
from sitegen.site.hot_lines import hottest_lines

_INDENT = 7


def print_hot_lines(out: Console, evidence: Evidence) -> None:
    if evidence.lines is None:
        return
    out.print(Text.assemble("\n", ("Hot lines", "bold")))
    if remark := evidence.lines.unavailable or doubt_about(evidence.lines):
        out.print(printable(remark))
    for row in hottest_lines(evidence):
        heading = Text.assemble((f"{row.share:>5}  ", "bold"), printable(f"{row.place}: {row.text}"))
        out.print(heading, no_wrap=True, overflow="ellipsis")
        if row.explanation:
            out.print(Padding(Text(printable(" ".join(row.explanation))), (0, 0, 0, _INDENT), expand=False))


def hot_lines_json(evidence: Evidence) -> list[dict[str, object]]:
    return [
        {
            "file": row.hot.file,
            "line": row.hot.line,
            "share": row.hot.share,
            "text": row.text,
            "explanation": " ".join(row.explanation),
        }
        for row in hottest_lines(evidence)
    ]

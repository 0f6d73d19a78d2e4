"""Altair charts, drawn as inline SVG: they need no script, and take their colours from the style sheet."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import altair as alt
import vl_convert
from markupsafe import Markup

from sitegen.analysis.ranking import Score
from sitegen.analysis.summary import fast_p
from sitegen.site.formatting import times

_WIDTH, _HEIGHT = 370, 260  # text stays legible when this shrinks to a phone
_MARGINS = 46  # above the plot, and below it for the axis
_TIMES = "format(datum.value, '~g') + '×'"
_SERIES = 6  # colours in the style sheet
_DASHES = ([1, 0], [6, 3], [2, 2])
_MOST_BARS = 8
_FIGURE_WIDTH = 52  # the gutter beside the bars
_ACCENT, _FAILED, _TEXT, _MUTED, _GRID = (
    f"var(--{name})" for name in ("accent", "bad", "text", "muted", "line")
)


def speedup_bars(scores: Sequence[tuple[str, Score]], label: str) -> Markup | None:
    """The first few named scores, each with its interval, against PyTorch's 1×."""
    drawn = [(name, score, score.speedup) for name, score in scores if 0 < (score.speedup or 0) < math.inf]
    rows = [
        {"row": row, "name": _shorten(name), "figure": times(speedup), "speedup": speedup, "eager": 1}
        | ({"low": score.low, "high": min(score.high, 2 * speedup)} if speedup and score.high else {})
        for row, (name, score, speedup) in enumerate(drawn[:_MOST_BARS])
    ]
    if not rows:
        return None
    drawing = _bars_drawing(len(rows), label)
    data = [table | {"values": rows} if table["name"] == "rows" else table for table in drawing["data"]]
    return _svg(drawing | {"data": data}, f"Bar chart. {label}.")


@cache
def _bars_drawing(count: int, label: str) -> dict[str, Any]:
    """Every task has this chart, and compiling it costs more than drawing it, so the data goes in last."""
    axis = alt.Axis(title=label, tickCount=5, labelExpr=_TIMES, grid=False)
    base = alt.Chart({"name": "rows"}).encode(y=alt.Y("row:O", axis=None))
    bars = base.mark_bar(color=_ACCENT, opacity=0.6, size=9, yOffset=7)
    eager = base.mark_tick(color=_TEXT, thickness=1, size=15, yOffset=8, opacity=0.6)
    figures = base.mark_text(align="right", dy=7, color=_TEXT, fontWeight=600)
    layers = [
        bars.encode(x=alt.X("speedup:Q", scale=alt.Scale(nice=False), axis=axis, stack=None)),
        eager.encode(x=alt.X("eager:Q")),
        base.mark_rule(color=_TEXT, strokeWidth=1.5, yOffset=7).encode(x=alt.X("low:Q"), x2=alt.X2("high:Q")),
        base.mark_text(align="left", dy=-6, color=_TEXT).encode(x=alt.XValue(0), text=alt.Text("name:N")),
        figures.encode(x=alt.XValue(_WIDTH - 2), text=alt.Text("figure:N")),
    ]
    return _compile(layers, 32 * count + _MARGINS, left=2, right=_FIGURE_WIDTH)


def fast_p_curves(speedups: Sequence[Sequence[float]], tasks: int, label: str) -> Markup | None:
    """One curve for each list, in the style sheet's series colours and in that order."""
    every = [speedup for values in speedups for speedup in values if 0 < speedup < math.inf]
    if not every:
        return None
    low, high = _log_range(every)
    low = max(low, 0.1)  # how much slower the slowest are is of no interest here
    x = alt.X("p:Q", scale=_log_scale(low, high), axis=_log_axis(low, high, label))
    y = alt.Y(
        "share:Q",
        scale=alt.Scale(domain=[0, 1]),
        axis=alt.Axis(title="Share of tasks", format="%", values=[0, 0.25, 0.5, 0.75, 1]),
    )
    layers = [_chart([{"p": 1}]).mark_rule(color=_MUTED, strokeDash=[3, 3]).encode(x=x)]
    for index, values in enumerate(speedups):
        steps = sorted({low, high, *(speedup for speedup in values if low < speedup < high)})
        curve = _chart([{"p": p, "share": fast_p(values, tasks, p)} for p in steps])
        colour, dash = f"var(--series-{index % _SERIES})", _DASHES[index // _SERIES % len(_DASHES)]
        layers.append(
            curve.mark_line(interpolate="step-after", color=colour, strokeDash=dash).encode(x=x, y=y)
        )
    return _svg(_compile(layers), "Line chart of the share of tasks whose best kernel has a speedup above p.")


def claims_against_measurements(
    held: Sequence[tuple[float, float]], failed: Sequence[float]
) -> Markup | None:
    """(claimed, measured) of verified kernels, above a strip of the claims whose kernels failed."""
    every = [
        value for value in (*failed, *(value for pair in held for value in pair)) if 0 < value < math.inf
    ]
    if not every:
        return None
    low, high = _log_range(every)
    floor = low / (high / low) ** 0.1

    def cell(value: float) -> float:
        """Points closer than their own size are drawn once, which bounds the chart's weight."""
        step = math.log(high / low) / 80
        return float(math.exp(round(math.log(min(max(value, low), high)) / step) * step))

    x = alt.X("claimed:Q", scale=_log_scale(low, high), axis=_log_axis(low, high, "Reported speedup"))
    y = alt.Y(
        "measured:Q",
        scale=_log_scale(floor / (high / low) ** 0.05 if failed else low, high),
        axis=_log_axis(low, high, "Measured speedup"),
    )
    points = [{"claimed": c, "measured": m} for c, m in sorted({(cell(c), cell(m)) for c, m in held})]
    crosses = [{"claimed": claimed, "measured": floor} for claimed in sorted(set(map(cell, failed)))]
    diagonal = [{"claimed": value, "measured": value} for value in (low, high)]
    caption = [{"claimed": low, "measured": floor}] if failed else []
    layers = [
        _chart(points).mark_circle(color=_ACCENT, size=34 if len(points) < 300 else 16, opacity=0.65),
        _chart(diagonal).mark_line(color=_TEXT, strokeDash=[3, 3], strokeWidth=1),
        _chart(crosses).mark_point(shape="cross", angle=45, filled=True, color=_FAILED, size=40, opacity=0.8),
        _chart(caption).mark_text(text="failed", align="right", dx=-7, color=_FAILED),
    ]
    return _svg(
        _compile([layer.encode(x=x, y=y) for layer in layers]),
        "Scatter plot of reported against measured speedup.",
    )


def _chart(rows: Sequence[Mapping[str, Any]]) -> alt.Chart:
    return alt.Chart({"values": rows})


def _shorten(name: str) -> str:
    name = " ".join(name.encode("utf-8", "replace").decode().split())
    return name if len(name) <= 50 else f"{name[:49]}…"


def _log_range(values: Sequence[float]) -> tuple[float, float]:
    return max(min(0.5, min(values) / 1.2), 1e-4), min(max(2.0, max(values) * 1.2), 1e6)


def _log_scale(low: float, high: float) -> alt.Scale:
    return alt.Scale(type="log", domain=[low, high], nice=False, clamp=True)


def _log_axis(low: float, high: float, title: str) -> alt.Axis:
    steps = (1, 2, 5) if high / low < 150 else (1,)
    ticks = [tick for power in range(-4, 7) for step in steps if low <= (tick := step * 10.0**power) <= high]
    return alt.Axis(title=title, values=ticks, labelExpr=_TIMES)


def _compile(
    layers: Sequence[alt.Chart], height: int = _HEIGHT, left: int = 54, right: int = 12
) -> dict[str, Any]:
    # With fixed padding and no overlap test, the bytes don't depend on the fonts of the machine.
    axis = {
        **{"domainColor": _GRID, "gridColor": _GRID, "tickColor": _GRID, "labelColor": _MUTED},
        **{"titleColor": _MUTED, "titleFontWeight": 400, "titleFontSize": 12, "labelFontSize": 12},
        **{"labelOverlap": False, "labelFlush": False, "labelLimit": 0},
    }
    spec = alt.layer(*layers).to_dict(validate=False) | {
        "width": _WIDTH - left - right,
        "height": height - _MARGINS,
        "autosize": "none",
        "padding": {"left": left, "right": right, "top": 8, "bottom": 38},
        "background": None,
        "config": {
            "aria": False,
            "view": {"stroke": None},
            "text": {"fontSize": 12},
            "axis": axis,
            "axisX": {"titleY": 23},
            "axisY": {"titleX": -42},
        },
    }
    return vl_convert.vegalite_to_vega(spec)


def _svg(drawing: dict[str, Any], description: str) -> Markup:
    body = vl_convert.vega_to_svg(drawing).partition(">")[2]
    body = re.sub(r"<[^>]*>", lambda tag: _slim(tag[0]), body)
    opening = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">')
    return opening.format(_WIDTH, drawing["height"] + _MARGINS, description) + Markup(body)


def _slim(tag: str) -> str:
    """Drop what only Vega's own runtime uses: it is half of the SVG."""
    if tag.startswith(('<path class="background"', '<path class="foreground"')):
        return ""
    tag = re.sub(r' (?:class|role|aria-[a-z]+|pointer-events|font-family)="[^"]*"| opacity="1"', "", tag)
    return re.sub(r"(\.\d\d)\d+", r"\1", tag)

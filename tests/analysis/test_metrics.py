import math

import pytest

from sitegen.analysis.metrics import describe, format_value, group_metrics, rule_title, total_seconds
from sitegen.model import Launch, Metric, NsightRule
from sitegen.parsers.nsight import parse_nsight
from tests.parsers.profiler_logs import NCU

METRICS = parse_nsight(NCU)["sitegen_0"][0].metrics


def test_every_metric_of_the_seven_sections_has_help_and_a_key_of_its_own():
    infos = [describe(metric) for metric in METRICS]
    assert [info.label for info in infos if not info.help] == []
    assert len({info.key for info in infos}) == len(METRICS) > 50


def test_a_reported_metric_pairs_with_the_measured_one_though_it_has_no_section():
    for metric in METRICS:
        assert describe(Metric("", metric.name, metric.unit.replace("byte/s", "byte/second"), 1)) == describe(
            metric
        )


def test_unknown_metrics_and_rules_still_show():
    unknown = [
        Metric("NVLink", "Duration", "ns", 5),
        Metric("Occupancy", "New", "", 1),
        Metric("", "Odd", "x", 2),
    ]
    groups = group_metrics([*unknown, *METRICS])
    assert list(groups)[0] == "Speed of light"  # noqa: RUF015
    assert list(groups)[-2:] == ["NVLink", "Other"]
    assert [groups["Occupancy"][place].info.label for place in (0, -1)] == ["Achieved occupancy", "New"]
    assert groups["Other"][0].text == "2 x"
    assert rule_title(NsightRule("Novel", "OPT", "")) == "Novel"
    assert rule_title(NsightRule("CPIStall", "OPT", "")) == "Warp stalls"


@pytest.mark.parametrize(
    ("unit", "value", "text"),
    [
        ("ns", 38304, "38.3 µs"),
        ("ns", 999_700, "1 ms"),
        ("hz", 2_617_209_690.89, "2.62 GHz"),
        ("byte/second", 21164232027.76, "21.2 GB/s"),
        ("byte/block", 0, "0 B"),
        ("%", 97.068, "97.1%"),
        ("block", 1, "1 block"),
        ("cycle", 75799, "75,799 cycles"),
        ("inst/cycle", 1.7100000000000002, "1.71 inst/cycle"),
        ("%", "no data", "no data"),
        ("byte", math.nan, "n/a"),
    ],
)
def test_human_units(unit, value, text):
    assert format_value(Metric("", "any", unit, value)) == text


def test_total_time_counts_repeats():
    assert total_seconds(Launch("f", 3, metrics=(Metric("", "Duration", "ns", 2000),))) == pytest.approx(6e-6)
    assert total_seconds(Launch("")) == 0

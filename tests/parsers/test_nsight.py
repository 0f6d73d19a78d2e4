import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitegen.model import NsightProfile
from sitegen.parsers.nsight import nsight_errors, parse_nsight, short_name
from sitegen.store.codec import decode, encode
from tests.parsers.profiler_logs import NCU

RANGES = parse_nsight(NCU)
LINES = NCU.splitlines()


def test_launches_are_split_by_range_and_repeats_grouped():
    assert list(RANGES) == ["sitegen_0", "sitegen_1"]
    assert [(short_name(one.function), one.count, one.grid, one.block) for one in RANGES["sitegen_0"]] == [
        ("scale_rows", 2, "(16384, 1, 1)", "(256, 1, 1)"),
        ("tiny_sum", 1, "(1, 1, 1)", "(64, 1, 1)"),
    ]


def test_values_keep_their_section_and_repeats_are_averaged():
    values = {(m.section, m.name): (m.value, m.unit) for m in RANGES["sitegen_0"][0].metrics}
    assert len({section for section, _ in values}) == 7
    assert values["Launch Statistics", "Threads"] == (4_194_304, "thread")
    assert values["Launch Statistics", "Cluster Scheduling Policy"] == ("PolicySpread", "")
    assert values["GPU Speed Of Light Throughput", "Memory Throughput"][1] == "%"
    assert values["Memory Workload Analysis", "Memory Throughput"][1] == "byte/s"
    assert values["Occupancy", "Achieved Occupancy"][0] == pytest.approx((83.2 + 82.1) / 2, abs=0.05)


def test_rules_keep_their_estimates_and_may_fire_twice():
    rules = [(r.name, r.type, r.speedup_percent, r.speedup_type) for r in RANGES["sitegen_0"][1].rules]
    assert ("LaunchConfiguration", "OPT", 99.24, "global") in rules
    assert [rule for rule in rules if rule[0] == "CPIStall"] == [
        ("CPIStall", "OPT", 87.76, "global"),
        ("CPIStall", "INF", None, ""),
    ]


def test_a_launch_from_another_thread_joins_the_range_before_it():
    cell = '"877  ""<default domain>:sitegen_0:none:none:none:none:none:none"" "'
    text = "\n".join(line.replace(cell, '""') if line.startswith('"2",') else line for line in LINES)
    assert text != NCU.strip()
    assert parse_nsight(text) == RANGES


def test_errors_are_read_apart():
    assert nsight_errors(f"==ERROR== LaunchFailed\n{NCU}") == ["LaunchFailed"]


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("void unit_3::tiny_sum<float>(const T1 *, T1 *, int)", "tiny_sum"),
        ("void (anonymous namespace)::scale<std::pair<int, int> >(float*)", "scale"),
        ("<unnamed>::scale(float *)", "scale"),
        (RANGES["sitegen_1"][1].function, "vectorized_elementwise_kernel"),
        ("void at::reduce_kernel<512, at::ReduceOp<float…", "reduce_kernel"),
        ("triton_poi_fused_0", "triton_poi_fused_0"),
    ],
)
def test_short_names(function, name):
    assert short_name(function) == name


@settings(max_examples=40)
@given(st.integers(0, 30_000), st.text(max_size=30))
def test_a_log_that_is_cut_and_garbled_still_gives_storable_launches(cut, noise):
    for launches in parse_nsight(NCU[:cut] + noise).values():
        profile = NsightProfile(launches=launches)
        assert decode(encode(profile)) == profile
        assert launches[0].function.startswith("scale_rows")

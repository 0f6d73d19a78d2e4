import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitegen.model import Diagnostic, Metric, Note, NsightRule, Operator, Reported
from sitegen.parsers.reported import Details, read_details

NSIGHT = {
    "metrics": {
        "SM Busy": {"unit": "%", "avg_value": 42.5, "variance": math.nan, "n": 5},
        "Ratio": {"unit": "", "avg_value": math.inf, "variance": 0.0, "n": 5},
    },
    "rules": {"Occupancy": {"type": "INF", "description": 'This kernel\'s "limit" is nan.'}},
}
OPERATORS = {"aten::to": {"cpu_time_total": 9.5, "self_device_time_total": 2, "device_memory_usage": 512}}
LINT = {
    "stdout": "/home/user/run/base.cu:9:35: warning: lambda at /home/user/run/base.cu:9:1 [bugprone-a]\n"
    "/home/user/run/base.cu:9:40: note: here\n"
    "/home/user/env/Tensor.h:700:1: warning: elsewhere [performance-b]\n",
    "stderr": "",
    "errored": False,
}


@pytest.mark.parametrize("write", [repr, json.dumps])
def test_all_three_cells(write):
    reported = Reported(nsight_cell=write(NSIGHT), operators_cell=write(OPERATORS), lint_cell=write(LINT))
    details = read_details(reported)
    (launch,) = details.nsight.launches
    assert launch.metrics == (Metric("", "SM Busy", "%", 42.5), Metric("", "Ratio", "", math.inf))
    assert launch.rules == (NsightRule("Occupancy", "INF", 'This kernel\'s "limit" is nan.'),)
    assert details.operators.operators == (
        Operator("aten::to", cpu_us=9.5, self_device_us=2, device_bytes=512),
    )
    assert details.lint.diagnostics == (
        Diagnostic(9, 35, "bugprone-a", "lambda at base.cu:9:1", notes=(Note(9, 40, "here"),)),
        Diagnostic(None, None, "performance-b", "elsewhere"),
    )
    assert details.warnings == ()
    assert details == read_details(reported)  # no clock in it


def test_a_bad_cell_costs_its_own_section():
    details = read_details(Reported(nsight_cell=repr(NSIGHT)[:-30], lint_cell=repr(LINT)))
    assert details.nsight is None
    assert len(details.lint.diagnostics) == 2
    assert details.warnings == ("The NCU_Profile cell is left out: it is cut short or has a stray quote.",)


def test_not_linted_clean_and_failed_differ():
    def lint(**cell):
        return read_details(Reported(lint_cell=repr({"stdout": "", **cell}))).lint

    assert read_details(Reported()) == read_details(Reported(lint_cell="{}")) == Details()
    assert (lint(errored=False).diagnostics, lint(errored=False).unavailable) == ((), "")
    assert lint(errored=True, stderr="No /home/user/k.cu").unavailable == "clang-tidy failed: No k.cu"


keys = st.sampled_from(["metrics", "rules", "avg_value", "unit", "stdout", "errored", "cpu_memory_usage"])
shapes = st.recursive(
    st.none() | st.floats() | st.sampled_from([10**400, "\ud800", "k.cu:1:1: warning: \ud800", [1]]),
    lambda inner: st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)


@given(shapes.map(repr) | st.text())
def test_any_cell_gives_a_writable_record_or_a_warning(cell):
    details = read_details(Reported(nsight_cell=cell, operators_cell=cell, lint_cell=cell))
    records = [record for record in (details.nsight, details.operators, details.lint) if record]
    assert len(records) + len(details.warnings) <= 3
    assert "\\ud800" not in repr(records)

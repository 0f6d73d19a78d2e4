from dataclasses import replace

import pytest

from sitegen.analysis.rules import findings, lines
from sitegen.model import HotLine, LineProfile, NsightProfile, NsightRule, Transfers
from tests.analysis.rules.cases import LONG_WAIT, evidence, launch, only, run, silent, timing, workload

LOAD = HotLine("", 4, 0.03, (("lg", 0.03),), sectors=Transfers(800, 100))
USE = HotLine("", 5, 0.7, (("long_sb", 0.63), ("selected", 0.06), ("wait", 0.01)), waits_for=4)
TILE = HotLine("", 7, 0.6, (("mio", 0.4), ("short_sb", 0.2)), wavefronts=Transfers(3200, 100))


def sampled(*hot, figures=None, **records):
    rules = (NsightRule("CPIStall", "OPT", LONG_WAIT, 60, "global"),)
    nsight = NsightProfile(launches=(launch({"Duration": 1e6, **(figures or {})}, rules=rules),))
    return evidence(**{"lines": LineProfile(lines=hot, seconds=1e-3), "nsight": nsight, **records})


def told(case):
    return [(finding.rule, finding.line) for finding in findings(case)]


def test_the_hottest_line_says_why_it_stalls_and_what_it_waits_for():
    finding = only(lines.hottest_line, sampled(USE, LOAD))
    assert (finding.title, finding.line) == ("70% of the samples fall on line 5", 5)
    assert (
        finding.text
        == "Its warps are waiting for data from global memory (90%). That data is loaded on line 4."
    )


@pytest.mark.parametrize(("samples", "found"), [(8, False), (50, True)])
def test_a_handful_of_samples_blames_no_line(samples, found):
    case = sampled(lines=LineProfile(lines=(USE, LOAD), seconds=1e-3, samples=samples))
    assert (("hot-line", 5) in told(case)) is found


def test_an_uncoalesced_load_is_blamed_for_the_wait_and_replaces_general_advice():
    assert told(sampled(USE, LOAD)) == [("hot-line", 5), ("uncoalesced-access", 4)]
    assert "8× as many" in only(lines.uncoalesced_access, sampled(USE, LOAD)).text


def test_general_advice_points_at_the_load():
    assert told(sampled(USE, replace(LOAD, sectors=Transfers(100, 100))))[-1] == ("nsight-estimate", 4)


def test_a_busy_unit_and_its_bank_conflict_name_one_line_and_one_change():
    case = sampled(TILE, figures={"Mem Busy": 95})
    assert told(case) == [("hot-line", 7), ("busiest-unit", 7), ("bank-conflict", 7)]
    assert "registers" not in findings(case)[1].text


@pytest.mark.parametrize(
    "case",
    [
        sampled(replace(USE, waits_for=None), LOAD),
        sampled(replace(USE, sectors=Transfers(10**5, 10**5)), LOAD),
        sampled(USE, replace(LOAD, sectors=Transfers(125, 100))),
        sampled(USE, replace(LOAD, file="library.h")),
        sampled(USE, LOAD, lines=LineProfile(lines=(USE, LOAD), seconds=1e-5)),
    ],
    ids=["nobody waits", "a trickle", "only misaligned", "a library's line", "a library takes the time"],
)
def test_an_access_that_costs_little_is_silent(case):
    assert silent(lines.uncoalesced_access, case)


def test_near_the_roofline_lines_are_explained_and_nothing_is_advised():
    case = sampled(USE, LOAD, run=run(timing=timing(0.55)), workload=workload())
    assert told(case) == [("roofline", None), ("hot-line", 5)]

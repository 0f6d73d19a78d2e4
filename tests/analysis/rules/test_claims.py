import math

import pytest

from sitegen.analysis.evidence import Severity
from sitegen.analysis.rules import claims
from sitegen.model import Reported, Verdict
from tests.analysis.rules.cases import evidence, only, run, silent, timing

GIGABYTE = "def get_inputs():\n    return [torch.randn(1000, 250_000)]\n"


def claimed(**fields):
    return Reported(**{"correct": True, "device": "NVIDIA H100", **fields})


@pytest.mark.parametrize(
    ("correct", "verdict", "severity"),
    [
        (True, Verdict.WRONG, Severity.PROBLEM),
        (True, Verdict.BUILD_FAILED, Severity.WARNING),
        (True, Verdict.UNTESTABLE, Severity.WARNING),
        (False, Verdict.VERIFIED, Severity.NOTE),
    ],
)
def test_a_contradicted_verdict_fires(correct, verdict, severity):
    case = evidence(reported=claimed(correct=correct), run=run(verdict))
    assert only(claims.contradicted_correctness, case).severity is severity


@pytest.mark.parametrize(
    ("correct", "verdict"),
    [(True, Verdict.VERIFIED), (True, Verdict.NOT_RUN), (False, Verdict.WRONG), (None, Verdict.VERIFIED)],
)
def test_agreement_or_ignorance_is_silent(correct, verdict):
    assert silent(
        claims.contradicted_correctness, evidence(reported=claimed(correct=correct), run=run(verdict))
    )


def test_a_contradicted_speedup_fires_with_both_figures():
    case = evidence(reported=claimed(speedup_eager=12.0), run=run(timing=timing(speedup=2.0)))
    assert "claims 12×. On A GPU it measures 2×" in only(claims.contradicted_speed, case).text


@pytest.mark.parametrize("claim", [2.8, 1.5, 0.0, None, math.nan])
def test_a_speedup_that_another_machine_could_explain_is_silent(claim):
    case = evidence(reported=claimed(speedup_eager=claim), run=run(timing=timing(speedup=2.0)))
    assert silent(claims.contradicted_speed, case)


@pytest.mark.parametrize("runtime_ms", [0.1, 0.0])
def test_an_implausible_time_fires(runtime_ms):
    case = evidence(reference=GIGABYTE, reported=claimed(runtime_ms=runtime_ms))
    assert "1 GB of input" in only(claims.implausible_time, case).text


@pytest.mark.parametrize(
    "case",
    [
        evidence(reference=GIGABYTE, reported=claimed(runtime_ms=0.3)),
        evidence(reference=GIGABYTE, reported=claimed(runtime_ms=0.1, device=None)),
        evidence(reference=GIGABYTE, reported=claimed(runtime_ms=0.1), run=run(timing=timing(0.11))),
        evidence(reference="def get_inputs(): return load()", reported=claimed(runtime_ms=0.001)),
    ],
    ids=["possible", "a faster GPU could", "we measured the same", "unknown size"],
)
def test_a_plausible_time_is_silent(case):
    assert silent(claims.implausible_time, case)


def test_a_large_difference_fires_and_softens_once_we_have_verified_the_kernel():
    reported = claimed(max_diff=262144.0)
    assert "262,144" in only(claims.large_difference, evidence(reported=reported)).text
    assert only(claims.large_difference, evidence(reported=reported, run=run())).severity is Severity.NOTE


@pytest.mark.parametrize(
    "reported", [claimed(max_diff=0.009), claimed(correct=False, max_diff=5.0), claimed()]
)
def test_a_small_or_admitted_difference_is_silent(reported):
    assert silent(claims.large_difference, evidence(reported=reported))


def test_rounding_fires_on_a_few_microseconds():
    assert "25% of it" in only(claims.rounded_runtime, evidence(reported=claimed(runtime_ms=0.004))).text


@pytest.mark.parametrize(
    ("runtime_ms", "judged"), [(0.2, None), (0.00413, None), (0.004, run(timing=timing()))]
)
def test_rounding_is_silent_where_it_decides_nothing(runtime_ms, judged):
    assert silent(claims.rounded_runtime, evidence(reported=claimed(runtime_ms=runtime_ms), run=judged))

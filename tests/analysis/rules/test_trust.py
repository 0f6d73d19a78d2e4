import pytest

from sitegen.analysis.rules import trust
from sitegen.model import Diagnostic, Flag, Language, SanitizerReport
from tests.analysis.rules.cases import SOURCE, evidence, only, run, silent, timing

LIBRARY_CALL = "Tensor forward(Tensor x) { return x.relu(); }"


@pytest.mark.parametrize("flag", Flag)
def test_every_flag_fires_with_the_judges_evidence(flag):
    finding = only(trust.verdict_flags, evidence(run=run(flags={flag: "Seen on trial 3."})))
    assert (finding.rule, finding.text[:16]) == (flag, "Seen on trial 3.")


def test_flags_are_silent_when_absent_or_told_in_full():
    report = SanitizerReport(diagnostics=(Diagnostic(2, None, "memcheck", "Invalid read"),))
    assert silent(trust.verdict_flags, evidence(run=run()))
    assert silent(trust.verdict_flags, evidence(run=run(flags={Flag.SANITIZER: "x"}), sanitizer=report))


def test_sanitizer_errors_fire_before_its_warnings_and_the_rest_are_counted():
    races = tuple(Diagnostic(line, None, "racecheck", "A race", "warning") for line in range(1, 5))
    report = SanitizerReport(diagnostics=(*races, Diagnostic(9, None, "memcheck", "Invalid read", "error")))
    found = list(trust.sanitizer_errors(evidence(sanitizer=report)))
    assert [(finding.line, finding.severity) for finding in found] == [
        (9, "problem"),
        (1, "warning"),
        (2, "warning"),
    ]
    assert found[-1].text.endswith("2 more places.")


def test_a_clean_or_missing_sanitizer_report_is_silent():
    assert silent(trust.sanitizer_errors, evidence(sanitizer=SanitizerReport(unavailable="Not installed.")))


@pytest.mark.parametrize(
    "prefix", ["", "// no __global__ needed\n", '/* __global__ */ auto s = "__global__";']
)
def test_no_global_function_fires(prefix):
    assert only(trust.no_global_function, evidence(prefix + LIBRARY_CALL)).basis == "source"


@pytest.mark.parametrize(
    "case",
    [
        evidence(SOURCE),
        evidence('auto url = "http://x"; __global__ void f() {}'),
        evidence("void f() { thrust::for_each(a, b, [] __device__ (float x) {}); }"),
        evidence(LIBRARY_CALL, language=Language.CPP),
        evidence(LIBRARY_CALL, run=run(timing=timing(own_share=1.0))),
        evidence(None),
    ],
)
def test_no_global_function_is_silent(case):
    assert silent(trust.no_global_function, case)

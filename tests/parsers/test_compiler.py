"""Against output recorded from nvcc 13.0, GCC 12 and GNU ld."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from sitegen.model import Diagnostic, FunctionResources
from sitegen.parsers.compiler import parse_messages, parse_resources, parse_undefined_symbols

RECORDED = {
    name: (Path(__file__).parent / "recorded" / f"{name}.txt").read_text()
    for name in ("nvcc_report", "nvcc_errors", "gcc_errors", "ld_undefined")
}


def test_resources_are_those_of_each_entry_and_not_of_its_callees():
    assert parse_resources(RECORDED["nvcc_report"]) == [
        FunctionResources("_Z4tilePf", registers=32, shared_bytes=1024, stack_bytes=256),
        FunctionResources(
            "_Z6spillsPf", registers=32, stack_bytes=8, spill_store_bytes=8, spill_load_bytes=8
        ),
    ]


def test_a_warning_keeps_its_line_and_number():
    (warning,) = parse_messages(RECORDED["nvcc_report"])
    text = 'variable "unused" was declared but never referenced'
    assert warning.diagnostic("kernel.cu") == Diagnostic(3, None, "nvcc-177", text)
    assert "ptxas" not in warning.block


def test_an_error_in_a_header_is_traced_to_the_line_that_instantiated_it():
    for name, file in (("nvcc_errors", "bad.cu"), ("gcc_errors", "bad.cpp")):
        first, *_, last = parse_messages(RECORDED[name])
        assert (first.severity, first.file, first.line, first.line_in(file)) == ("error", "box.h", 1, 2)
        assert (last.file, last.line_in(file)) == (file, 3)
        assert "Box" not in last.block


def test_errors_without_a_place():
    output = "ptxas error   : File uses too much global constant data\nnvcc fatal   : Unsupported gpu"
    assert [(message.severity, message.line) for message in parse_messages(output)] == [("error", None)] * 2


def test_quoted_source_is_never_a_message():
    output = (
        'a.cu(1): warning #1-D: text\n  puts("b.cu(2): error: made up");\n    3 | // c.cu:3:1: error: too'
    )
    assert [message.file for message in parse_messages(output)] == ["a.cu"]


def test_undefined_symbols_come_with_the_function_that_needs_them():
    (function, caller), (variable, place) = parse_undefined_symbols(RECORDED["ld_undefined"])
    assert (function, variable) == ("absent(int)", "gone")
    assert "`f()'" in caller
    assert "`f()'" not in place


LINES = st.sampled_from([line for text in RECORDED.values() for line in text.splitlines()])


@given(
    st.lists(st.one_of(LINES, st.builds(lambda line, cut: line[:cut], LINES, st.integers(0, 80)), st.text()))
)
def test_shuffled_and_truncated_output_is_read_without_failing(lines):
    output = "\n".join(lines)
    for message in parse_messages(output):
        assert message.text in message.block
        assert message.diagnostic("bad.cu").severity in ("error", "warning")
    assert len(parse_resources(output)) == output.count("Compiling entry function '")
    assert all(symbol in output for symbol, _ in parse_undefined_symbols(output))

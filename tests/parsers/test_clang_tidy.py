from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from sitegen.model import Diagnostic, Note
from sitegen.parsers.clang_tidy import parse_clang_tidy


def test_recorded_output():
    (diagnostics,) = parse_clang_tidy(
        (Path(__file__).parent / "recorded" / "clang_tidy.txt").read_text()
    ).values()
    assert [(each.line, each.column, each.check) for each in diagnostics] == [
        (1, 20, "bugprone-macro-parentheses"),
        (2, 12, "bugprone-easily-swappable-parameters"),
        (3, 12, "bugprone-narrowing-conversions"),
    ]
    assert diagnostics[0].message == "macro replacement list should be enclosed in parentheses"
    assert diagnostics[1].notes[0] == Note(2, 16, "the first parameter in the range is 'rows'")


def test_files_are_kept_apart_and_foreign_notes_lose_their_line():
    text = (
        "my dir/a.cu:4:2: warning: uses a[i] [performance-x,cert-y]\r\n"
        "    4 | b.cu:1:1: warning: quoted source, not a warning\r\n"
        "lib.h:90:1: note: declared here\r\n"
        "\x1b[1mC:\\src\\b.cu:7:1: \x1b[0mfatal error: 'x.h' file not found [clang-diagnostic-error]\n"
        "my dir/a.cu:4:2: warning: uses a[i] [performance-x,cert-y]\n"
        "error: no input [really] exists\n"
    )
    assert parse_clang_tidy(text) == {
        "my dir/a.cu": (
            Diagnostic(4, 2, "performance-x", "uses a[i]", notes=(Note(None, None, "declared here"),)),
        ),
        "C:\\src\\b.cu": (Diagnostic(7, 1, "clang-diagnostic-error", "'x.h' file not found", "error"),),
        "": (Diagnostic(None, None, "", "no input [really] exists", "error"),),
    }


@given(st.integers(1, 10**6), st.text("ab []:'<>", min_size=1).map(str.strip).filter(bool))
def test_any_message_survives(line, message):
    found = parse_clang_tidy(f"k.cu:{line}:3: warning: {message} [bugprone-a.b]\n")
    assert found == {"k.cu": (Diagnostic(line, 3, "bugprone-a.b", message),)}

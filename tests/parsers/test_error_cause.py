import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitegen.parsers.error_cause import MAX_CAUSE_CHARACTERS, error_cause, strip_paths

BUILDING = "Building extension module relu...\n[1/2] nvcc -Werror -c /home/user/runs/k.cu -o k.o\n"
MARKER = "Error testing CUDA kernel: "
FAILED = f"ninja: build stopped: subcommand failed.\n{MARKER}Error building extension 'relu'\n"


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (
            f"{BUILDING}{MARKER}CUDA error: misaligned address\nFor debugging...\n",
            "CUDA error: misaligned address",
        ),
        (
            f"{BUILDING}/home/user/k.cu(3): warning #177-D: unused\n"
            '/home/user/k.cu(8): error: "n" is undefined\n'
            f"/home/user/k.cu(9): error: expected a brace\n{FAILED}",
            'line 8: "n" is undefined',
        ),
        (f"{BUILDING}k.cpp:2:10: fatal error: x.h: No such file\n{FAILED}", "line 2: x.h: No such file"),
        (f"/home/user/inc/Half.h(41): error: ambiguous\n{FAILED}", "Half.h, line 41: ambiguous"),
        (f"{BUILDING}ptxas error   : too much shared data\n{FAILED}", "ptxas error : too much shared data"),
        (BUILDING + FAILED, "Error building extension 'relu'"),
        ('Traceback:\n  File "k.py", line 2\nNameError: no x\nexit\n', "NameError: no x"),
        (f"{BUILDING}Killed\n", "Killed"),
        (" \n", ""),
    ],
)
def test_cause(log, cause):
    assert error_cause(log) == cause


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('in "/home/user/runs/b1/base.cu".', 'in "base.cu".'),
        ("/home/user/env/lib/python3.11/site-packages/torch/a.py:19: x", "torch/a.py:19: x"),
        ("-L/Users/user/lib -I/root/include", "-Llib -Iinclude"),
        ("cd /home/user; ls /home/user/", "cd ~; ls ~"),
        ("/mnt/home/user/k.cu", "/mnt/k.cu"),
        ("C:\\Users\\user\\k.cu", "~\\k.cu"),
        ("see https://example.com/home/docs/a.html", "see https://example.com/home/docs/a.html"),
        ("/usr/include/math.h", "/usr/include/math.h"),
    ],
)
def test_strip_paths(text, shown):
    assert strip_paths(text) == shown


@given(
    st.lists(st.text() | st.sampled_from([MARKER, "\n", " /home/someone/k.cu", "(3): error: ", "x" * 400]))
)
def test_always_one_short_line_without_a_home(pieces):
    cause = error_cause("".join(pieces))
    assert len(cause.splitlines()) <= 1
    assert len(cause) <= MAX_CAUSE_CHARACTERS
    assert "someone" not in cause

"""Kernels that would disturb one another in a naive shared unit, through the real g++."""

from pathlib import Path

import pytest

from sitegen.evaluation.compiling.loader import import_file
from sitegen.model import Verdict
from tests.evaluation.compiling.miniature import build, kernel

HEADER = "#pragma once\n#include <vector>\nconstexpr int size = %d;\n"
USES_HEADER = '#include "common.h"\n#include "common.h"'
NESTED = (("../lib/a.h", '#include "b.h"\n'), ("../lib/b.h", "#ifndef B_H\n#define B_H\nint b = 13;\n#endif"))

# Each with the value that it has when built alone.
SHARED = [
    (kernel("macro", "#define N 1\nint f() { return N; }", "f()"), 1),
    (kernel("same-names", "constexpr int N = 2;\nint f() { return N; }", "f()"), 2),
    (kernel("default-macro", "#ifndef N\n#define N 3\n#endif", "N"), 3),
    (kernel("removes-macro", "#undef M_PI\n#define M_PI 4", "M_PI"), 4),
    (kernel("needs-macro", "", "int(M_PI * 2)"), 6),
    (kernel("overload", "int width(double) { return 8; }", "width(1) * 10 + width(1.0)"), 48),
    (kernel("hard-coded-name", "", "5", module="my_module"), 5),
    (kernel("exits-on-loading", "", "(_Exit(3), 0)"), None),
    (kernel("windows-line-ends", "#define TWO \\\r\n 2\r\n// }\r", "TWO"), 2),
    (kernel("braces-in-literals", "const char* s = \"}\"; char c = '{'; int n = 1'000;", "n"), 1000),
]
OTHERS = [
    (kernel("header-a", USES_HEADER, "size", headers=(("common.h", HEADER % 11),)), 11),
    (kernel("header-b", USES_HEADER, "size", headers=(("common.h", HEADER % 12),)), 12),
    (kernel("header-twin", USES_HEADER, "size + 3", headers=(("common.h", HEADER % 11),)), 14),
    (kernel("nested-headers", '#include "../lib/a.h"', "b", headers=NESTED), 13),
    (kernel("includes-extra", "#include <extra.h>", "extra()"), 7),
    (kernel("whole-header", "", "torch::rarely_used()"), 9),
    (kernel("initialiser", "static int boom = (_Exit(3), 0);"), None),
    (kernel("global-lookup", "int g() { return 6; }\nint h() { if (1) ::g(); return 6; }", "h()"), 6),
    (kernel("reopens", "namespace torch { int two() { return one() + 1; } }", "torch::two()"), 2),
    (kernel("packs", "#pragma pack(1)\nstruct S { char c; int i; };", "sizeof(S)"), 5),
    (kernel("unpacked", "struct S { char c; int i; };", "sizeof(S)"), 8),
]
BROKEN = [
    (kernel("typo", "\nint f() { return y; }"), "at line 3: 'y' was not declared"),
    (kernel("lacks-include", "", "extra()"), "'extra' was not declared"),
    (kernel("borrows-function", "", "f()"), "'f' was not declared"),
    (kernel("redefines", "int width(int) { return 5; }"), "redefinition"),
    (kernel("unclosed", "int f() { return 1;"), "Compile error"),
    (kernel("unfinished", "template <class T> struct A : "), "Compile error"),
    (kernel("open-comment", "/* "), "unterminated comment"),
    (kernel("says-error", "#error unsupported"), "at line 2: #error unsupported"),
    (kernel("no-such-header", "#include <nowhere.h>"), "nowhere.h: No such file"),
    (kernel("undefined", "int absent(int);", "absent(1)"), "absent(int) is declared but never defined"),
    (kernel("bad-header", '#include "a.h"', headers=(("a.h", "\n\nint a = q;"),)), "at line 3 of a.h"),
    (kernel("bad-template", "template <class T> int f() { return T::x; }", "f<int>()"), "at line 2"),
]


@pytest.fixture(scope="module")
def builds(cpu):
    # The broken ones go first, where they could do most harm.
    return build([kernel for kernel, _ in BROKEN + OTHERS + SHARED], cpu)


@pytest.mark.parametrize(("name", "value"), [(k.name, v) for k, v in SHARED + OTHERS if v is not None])
def test_a_kernel_means_what_it_means_alone(builds, name, value):
    artifact = builds[name].artifact
    assert artifact, builds[name].reason
    assert import_file(artifact.module, Path(artifact.path)).value == value


def test_common_habits_do_not_cost_a_unit_each(builds):
    assert len({builds[kernel.name].artifact.path for kernel, _ in SHARED}) == 1
    assert builds["header-a"].artifact.path == builds["header-b"].artifact.path


def test_a_static_initialiser_gets_a_library_of_its_own(builds):
    paths = [build.artifact.path for build in builds.values() if build.artifact]
    assert paths.count(builds["initialiser"].artifact.path) == 1


@pytest.mark.parametrize(("name", "cause"), [(kernel.name, cause) for kernel, cause in BROKEN])
def test_a_broken_kernel_fails_for_its_own_reason(builds, name, cause):
    failed = builds[name]
    assert (failed.verdict, failed.artifact) == (Verdict.BUILD_FAILED, None)
    assert cause in failed.reason
    assert "sitegen_" not in failed.reason + failed.log
    assert "/tmp" not in failed.reason + failed.log

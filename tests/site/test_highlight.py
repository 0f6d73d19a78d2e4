import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitegen.model import Language
from sitegen.site.highlight import highlight

PIECES = [
    "/*",
    "*/",
    "//",
    '"',
    "'",
    '"""',
    "\\",
    "\n",
    "<",
    "<<<",
    ">>>(",
    "&",
    "&lt;",
    "#if",
    'R"(',
    "1e-",
    "@x",
    "int",
]


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        (Language.CUDA, "__global__ void f(int n2)", "<var>__global__</var> <u>void</u> f(<u>int</u> n2)"),
        (
            Language.CUDA,
            "k<<<1'000, 1e-3f>>>(x)",
            "k<var>&lt;&lt;&lt;</var><em>1'000</em>, <em>1e-3f</em><var>>>></var>(x)",
        ),
        (Language.CUDA, "/* if\r\nint */ if", "<i>/* if</i>\n<i>int */</i> <b>if</b>"),
        (Language.CUDA, r'"a\"//" // "b"', r'<q>"a\"//"</q> <i>// "b"</i>'),
        (Language.CUDA, "'\"' '<' if", "<q>'\"'</q> <q>'&lt;'</q> <b>if</b>"),
        (Language.CPP, "#define N 4 // four", "<b>#define</b> N <em>4</em> <i>// four</i>"),
        (Language.PYTHON, '"""a "#\nb""" # c', '<q>"""a "#</q>\n<q>b"""</q> <i># c</i>'),
        (
            Language.PYTHON,
            "@tl.jit\ndef f(): a @b // 2",
            "<var>@tl.jit</var>\n<b>def</b> f(): a @b // <em>2</em>",
        ),
    ],
)
def test_tokens(language, source, expected):
    assert highlight(source, language) == expected


@given(
    st.lists(st.sampled_from(PIECES) | st.text("ab <>é ", max_size=3)).map("".join), st.sampled_from(Language)
)
def test_any_text_survives_and_no_tag_spans_lines(source, language):
    lines = [
        re.sub(r"<(b|i|u|q|em|var)>([^<]*)</\1>", r"\2", line)
        for line in str(highlight(source, language)).split("\n")
    ]
    assert "<" not in "".join(lines)
    assert html.unescape("\n".join(lines)) == source


def test_marked_lines_are_link_targets():
    assert highlight("a\nb\nc", Language.CUDA, {2, 9}) == 'a\n<mark id="L2">b</mark>\nc'

from hypothesis import given
from hypothesis import strategies as st

from sitegen.parsers.includes import quoted_includes

names = st.from_regex(r"[a-z./ ]{1,8}\.(h|cu)", fullmatch=True)
DIRECTIVES = ['#include "{}"', '  # include"{}" // why', '\t#include "{}" /* why */']
DECOYS = [
    "#include <{}>",
    '// #include "{}"',
    '/*\n#include "{}"\n*/',
    'auto name = "{}";',
    'auto pattern = "/*{}";',
]


@given(st.lists(st.tuples(st.sampled_from(DIRECTIVES + DECOYS), names)), st.sampled_from(["\n", "\r\n"]))
def test_finds_every_directive_and_nothing_else(lines, ending):
    code = ending.join(form.format(name) for form, name in lines)
    assert quoted_includes(code) == [name for form, name in lines if form in DIRECTIVES]


def test_a_comment_that_never_ends_hides_the_rest():
    assert quoted_includes('#include "a.h"\n/*\n#include "b.h"') == ["a.h"]

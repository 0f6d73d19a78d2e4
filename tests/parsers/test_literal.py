import json
import math

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from sitegen.parsers.literal import MAX_CHARACTERS, MAX_DEPTH, parse_literal

TRICKY = ["'", '"', "\\", "\n", "\0", "\1", "x", "U", "nan", "inf", "None", "(", ",)", "{", "é", "\U000e0001"]
texts = st.text(st.characters(codec="utf-8")) | st.lists(st.sampled_from(TRICKY)).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=10,
)


@given(values)
@hypothesis_settings(max_examples=250)
def test_reads_back_any_repr_and_any_json(value):
    for text in (repr(value), json.dumps(value), json.dumps(value, ensure_ascii=False, indent=1)):
        assert repr(parse_literal(text)) == repr(value)


@given(st.dictionaries(texts, values, max_size=3), st.data())
def test_a_cut_cell_is_refused(value, data):
    text = repr(value)
    with pytest.raises(ValueError, match=r"cut short|neither"):
        parse_literal(text[: data.draw(st.integers(0, len(text) - 1))])


def test_tuples_and_numpy_scalars():
    value = parse_literal("{'a': (1,), 'b': (np.float64(-inf), np.int64(3), ()), 'c': np.float32(nan)}")
    assert value["a"] == [1]
    assert value["b"] == [-math.inf, 3, []]
    assert math.isnan(value["c"])


def test_code_is_refused_and_not_run(tmp_path):
    with pytest.raises(ValueError, match="neither JSON nor a Python literal"):
        parse_literal(f"{{'a': open({str(tmp_path / 'ran')!r}, 'w')}}")
    assert not (tmp_path / "ran").exists()


def test_limits():
    assert parse_literal("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    assert parse_literal(repr("[" * 1000)) == "[" * 1000
    for depth in (MAX_DEPTH + 1, 100_000):
        with pytest.raises(ValueError, match="nested more than 32"):
            parse_literal("[" * depth + "]" * depth)
    with pytest.raises(ValueError, match="the limit is 8,000,000"):
        parse_literal(repr("x" * MAX_CHARACTERS))

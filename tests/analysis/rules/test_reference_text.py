import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitegen.analysis.rules.reference_text import read_reference

SIZES = "batch, side = 4, 2**3\nshape = (side, side // 2)\n"


@pytest.mark.parametrize(
    ("body", "elements"),
    [
        ("return [torch.randn(batch, *shape), 3.5, torch.rand((side,))]", 4 * 8 * 4 + 8),
        ("a = torch.triu(torch.randn(side, side)); return [a, a]", 64),
        ("return [torch.randn(side), torch.randint(0, 9, (batch,))]", 8),
        ("return [torch.randn(side, dtype=torch.half)]", 0),
        ("a = torch.randn(side, side); a = a[0]; return [a]", 0),
        ("batch //= 2; return [torch.randn(batch)]", 0),
        ("return [torch.randn(9**9**9**9**9)]", 0),
    ],
)
def test_input_bytes_are_a_lower_bound(body, elements):
    assert read_reference(f"{SIZES}def get_inputs(): {body}").input_bytes == 4 * elements


def test_the_source_is_never_executed(tmp_path):
    source = f"n = open({str(tmp_path / 'ran')!r}, 'w').write('x')\ndef get_inputs(): return [torch.randn(n)]"
    assert read_reference(source).input_bytes == 0
    assert not (tmp_path / "ran").exists()


@settings(max_examples=80)
@given(
    st.lists(
        st.sampled_from(["batch", "shape", "0", "99", "*", "**", "//", "-", ",", "(", ")", "\0"]), max_size=8
    )
)
def test_any_arguments_give_a_size(words):
    source = f"{SIZES}def get_inputs(): return [torch.randn({' '.join(words)})]"
    assert read_reference(source).input_bytes >= 0

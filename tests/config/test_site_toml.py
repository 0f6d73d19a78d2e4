from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitegen.config import OPTIONS, SITE_TOML, load_settings
from sitegen.errors import UserError
from sitegen.model import Settings
from sitegen.resources import bundled

CLEAN = 'title = "Noyaux écrits"\nsource = ["a=runs/a", "b=runs/b"]\nlevel = [1, 2]\nmax-time = "1h30m"\n'


def load(root, content, **typed):
    (root / "content").mkdir(exist_ok=True)
    (root / SITE_TOML).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(typed, root)


def test_without_a_file_the_defaults_hold():
    assert load_settings({}, Path("nowhere")).top is None
    assert load_settings({}, Path("nowhere")).results == Path("nowhere/content/results")


def test_the_bundled_file_changes_no_default(tmp_path):
    defaults = load_settings({}, tmp_path)
    assert load(tmp_path, (bundled("content") / "site.toml").read_bytes()) == defaults


def test_every_setting_is_an_option():
    assert {option.field for option in OPTIONS.values()} == {field.name for field in fields(Settings)} - {
        "root"
    }


def test_the_command_line_replaces_only_what_it_names(tmp_path):
    settings = load(tmp_path, CLEAN + "profile = false", source=("other",), profile=True)
    assert (settings.sources, settings.profile) == (("other",), True)
    assert (settings.levels, settings.max_time, settings.title) == ((1, 2), 5400, "Noyaux écrits")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    assert load(tmp_path, CLEAN.replace("\n", newline).encode(encoding)) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ('base_url = "https://a.github.io/b"', "base_url", "https://a.github.io/b/"),
        ('Base-URL = "/b"', "base_url", "/b/"),
        ('sources = "one, two.csv"', "sources", ("one, two.csv",)),
        ('level = "1, 3"', "levels", (1, 3)),
        ("level = 1.0", "levels", (1,)),
        ("task = [19, 'softmax']", "task_filters", ("19", "softmax")),
        ('baselines = "Eager"', "baselines", ("eager",)),
        ("timeout = 2.5", "timeout", 2.5),
        ('timeout = "2 min"', "timeout", 120),
        ('shard = "2/8"', "shard", (2, 8)),
        ("seed = 0", "seed", 0),
        ('title\xa0=\xa0"a\xa0b"', "title", "a\xa0b"),
    ],
)
def test_values_in_the_forms_people_write(tmp_path, line, field, value):
    assert getattr(load(tmp_path, line), field) == value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('titel = "x"', "line 2: unknown key titel. Did you mean title?"),
        ("no-evaluate = true", "Write evaluate = false."),
        ("zzz = 1", "The keys are base-url, baselines"),
        ('[site]\ntitle = "x"', "line 2: there is no table [site]"),
        ('top = "five"', 'line 2: top must be a whole number from 1 up, not "five"'),
        ("top = true", "top must be a whole number"),
        ("top = 2.5", "top must be a whole number"),
        ('profile = "false"', "must be true or false, without quotes"),
        ("title = 3", "must be text in quotes"),
        ("source = [[]]", "must be text in quotes"),
        ("baselines = []", "must be eager, compile or both"),
        ("timeout = nan", "a length of time"),
        ('max-time = "8 days"', "a length of time"),
        ('shard = "0/4"', "I from 1 to N"),
        ('device = "tpu"', "must be cuda or cpu"),
        ('base-url = "me.github.io/x"', "such as https://"),
        ('base-url = "https://me:secret@x.org/"', "such as https://"),
        ('base-url = "/a/"\nbase_url = "/b/"', "line 3: base_url sets base-url a second time"),
        ("```toml", "Remove the ``` lines"),
        ("title = My site", "Text goes in quotes"),
        ("title = “x”", "Use straight quotes"),
        (r'source = "C:\Users\me"', "forward slashes"),
        (r'source = "runs\new"', "forward slashes"),
        ('title = "cut sho', "isn't valid TOML"),
        pytest.param("top = " + "[" * 5000, "nests too deeply", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, line, message):
    with pytest.raises(UserError) as raised:
        load(tmp_path, f"# mine\n{line}")
    assert message in str(raised.value)
    assert str(raised.value).startswith(str(tmp_path / SITE_TOML))
    assert "\n" not in str(raised.value)


_VALUES = st.recursive(st.text() | st.integers() | st.floats() | st.booleans(), st.lists, max_leaves=4)


@given(st.sampled_from(sorted(OPTIONS)), _VALUES)
def test_any_value_is_read_or_refused_in_words(name, value):
    try:
        OPTIONS[name].parse(value)
    except ValueError as error:
        assert str(error).startswith("must be ")


@given(cut=st.integers(0, len(CLEAN) * 2), noise=st.binary(max_size=6))
def test_a_damaged_file_is_never_misread(tmp_path_factory, cut, noise):
    with suppress(UserError):
        settings = load(tmp_path_factory.getbasetemp(), CLEAN.encode("utf-16")[:cut] + noise)
        assert settings.levels in ((), (1, 2))

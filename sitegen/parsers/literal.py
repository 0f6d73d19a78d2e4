"""Read a Python repr or JSON text without evaluating it."""

import json
import re
import warnings
from typing import Any

MAX_CHARACTERS = 8_000_000
MAX_DEPTH = 32

_STRING = re.compile(r"""('[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+")""", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.(?:float|u?int)\d+\(([^()]*)\)")
_TRAILING_COMMA = re.compile(r",\s*(?=[\]}])")
_SPELLINGS = (
    ("True", "true"),
    ("False", "false"),
    ("None", "null"),
    ("nan", "NaN"),
    ("inf", "Infinity"),
    ("(", "["),
    (")", "]"),
)
_ONE_BRACKET = bytes.maketrans(b"{[}]", b"(())")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"{[()]}"))


def parse_literal(text: str) -> Any:
    """Tuples come back as lists; `nan` and `inf` are numbers. Raises ValueError with a short reason.

    The text is rewritten as JSON, whose parser is many times faster than `ast.literal_eval`.
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    parts = _STRING.split(text)
    skeleton = "\0".join(parts[::2])
    if "'" in skeleton or '"' in skeleton or "\0" in text:
        raise ValueError("it is cut short or has a stray quote")
    _check_brackets(skeleton)
    try:
        return json.loads(text)
    except ValueError:
        pass
    try:
        parts[::2] = _json_skeleton(skeleton).split("\0")
        parts[1::2] = [
            _json_string(quoted) if "\\" in quoted or '"' in quoted else f'"{quoted[1:-1]}"'
            for quoted in parts[1::2]
        ]
        return json.loads("".join(parts), strict=False)
    except ValueError:
        raise ValueError("it is neither JSON nor a Python literal") from None


def _check_brackets(skeleton: str) -> None:
    brackets = skeleton.encode("ascii", "ignore").translate(_ONE_BRACKET, _NOT_BRACKETS)
    if 2 * brackets.count(b"(") != len(brackets):
        raise ValueError("it is cut short or has a stray bracket")
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"()", b"")  # the innermost level
    if brackets.startswith(b"("):
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")


def _json_skeleton(skeleton: str) -> str:
    if "np." in skeleton:
        skeleton = _NUMPY_SCALAR.sub(r"\1", skeleton)
    for python, plain in _SPELLINGS:
        skeleton = skeleton.replace(python, plain)
    return _TRAILING_COMMA.sub("", skeleton)


def _json_string(quoted: str) -> str:
    body = quoted[1:-1]
    if "\\" in body:
        with warnings.catch_warnings(action="ignore"):  # an unknown escape stays as it is
            body = body.encode("latin-1", "backslashreplace").decode("unicode_escape")
    return json.dumps(body, ensure_ascii=False)

"""Read a Python repr or JSON text without evaluating it."""

import json
import re
from typing import Any

MAX_CHARACTERS = 8_000_000
MAX_DEPTH = 32

# Neither a repr nor JSON holds control characters, so these can stand in while the quotes are sorted out.
_GAP, _BACKSLASH, _APOSTROPHE, _QUOTE = "\0", "\1", "\2", "\3"
_LONG_ESCAPE = re.compile(r"\\U([0-9a-fA-F]{8})")
_NUMPY_SCALAR = re.compile(r"np\.(?:float|u?int)\d+\(([^()]*)\)")
_SPELLINGS = (
    ("True", "true"),
    ("False", "false"),
    ("None", "null"),
    ("nan", "NaN"),
    ("inf", "Infinity"),
    (",)", "]"),
    ("(", "["),
    (")", "]"),
)
_ONE_BRACKET = bytes.maketrans(b"{[}]", b"(())")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"{[()]}"))


def parse_literal(text: str) -> Any:
    """Keys are text, tuples become lists, `nan` and `inf` are numbers. Raises ValueError with a short reason.

    The text is rewritten as JSON by whole-string operations, several times faster than `ast.literal_eval`.
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    if any(mark in text for mark in (_GAP, _BACKSLASH, _APOSTROPHE, _QUOTE)):
        raise ValueError("it holds binary data")
    parts = _split_at_strings(text)
    skeleton = _GAP.join(parts[::2])
    _check_brackets(skeleton)
    try:
        if (respelt := _json_words(skeleton)) != skeleton:
            parts[::2] = respelt.split(_GAP)
        return json.loads(_json_escapes('"'.join(parts)), strict=False)
    except (ValueError, OverflowError):
        raise ValueError("it is neither JSON nor a Python literal") from None


def _split_at_strings(text: str) -> list[str]:
    """What lies between strings, alternating with their contents."""
    if "\\" in text:
        text = text.replace("\\\\", _BACKSLASH).replace("\\'", _APOSTROPHE).replace('\\"', _QUOTE)
    single_quoted: list[str] = []
    in_single = in_double = False
    for piece in text.split('"'):
        if in_double:
            single_quoted += (piece.replace("'", _APOSTROPHE), "'")
            in_double = False
        else:
            in_single ^= piece.count("'") % 2 == 1
            single_quoted += (piece, _QUOTE if in_single else "'")
            in_double = not in_single
    parts = "".join(single_quoted[:-1]).split("'")
    if len(parts) % 2 == 0:
        raise ValueError("it is cut short or has a stray quote")
    return parts


def _check_brackets(skeleton: str) -> None:
    brackets = skeleton.encode("ascii", "ignore").translate(_ONE_BRACKET, _NOT_BRACKETS)
    if 2 * brackets.count(b"(") != len(brackets):
        raise ValueError("it is cut short or has a stray bracket")
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"()", b"")  # the innermost level
    if brackets.startswith(b"("):
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")


def _json_words(skeleton: str) -> str:
    if "np." in skeleton:
        skeleton = _NUMPY_SCALAR.sub(r"\1", skeleton)
    for python, plain in _SPELLINGS:
        if python[-1] in skeleton:  # far quicker than searching for the word
            skeleton = skeleton.replace(python, plain)
    return skeleton


def _json_escapes(text: str) -> str:
    if "\\" in text:
        text = _LONG_ESCAPE.sub(lambda match: json.dumps(chr(int(match[1], 16)))[1:-1], text)
        text = text.replace("\\x", "\\u00")
    return text.replace(_APOSTROPHE, "'").replace(_QUOTE, '\\"').replace(_BACKSLASH, "\\\\")

"""Source code as HTML. Each token class is one short tag, since tags are a third of a page's size."""

from collections.abc import Collection
from functools import cache

import tree_sitter_cuda
import tree_sitter_python
from markupsafe import Markup
from tree_sitter import Language as Grammar
from tree_sitter import Parser, Query, QueryCursor

from sitegen.model import Language

# Longer text is generated rather than written, and the parser's error recovery can take minutes on it.
_LONGEST = 200_000

# Captures are named after their tags: keyword, comment, type, string, number, CUDA's own word.
_CUDA_KEYWORDS = """break case catch class const constexpr continue default delete do else enum extern for
    goto if inline namespace new private public return sizeof static struct switch template throw try typedef
    typename union using volatile while #include #define #if #ifdef #ifndef #else #elif #endif"""
_CUDA_WORDS = (
    "__global__ __device__ __host__ __shared__ __constant__ __forceinline__ __launch_bounds__ <<< >>>"
)
_CUDA_PATTERNS = """
    [(preproc_directive) (true) (false)] @b
    (comment) @i
    [(primitive_type) (sized_type_specifier) (auto)] @u
    [(string_literal) (raw_string_literal) (char_literal) (system_lib_string)] @q
    (number_literal) @em"""
_PYTHON_KEYWORDS = """and as assert async await break class continue def del elif else except finally for from
    global if import in is lambda nonlocal not or pass raise return try while with yield"""
_PYTHON_PATTERNS = """
    [(true) (false) (none)] @b
    (comment) @i
    (function_definition name: (identifier) @u)
    (class_definition name: (identifier) @u)
    (string) @q
    [(integer) (float)] @em
    (decorator) @var"""

# Tags are first marked with bytes that UTF-8 never uses, so that the text can be escaped in one pass.
_TAGS = ("b", "i", "u", "q", "em", "var")
_MARKS = {tag: (bytes([0xF8, 0x30 + index]), bytes([0xF9, 0x30 + index])) for index, tag in enumerate(_TAGS)}
_REPLACEMENTS = [(b"&", b"&amp;"), (b"<", b"&lt;")] + [
    (mark, html.encode())
    for tag in _TAGS
    for mark, html in zip(_MARKS[tag], (f"<{tag}>", f"</{tag}>"), strict=True)
]


def highlight(source: str, language: Language, marked: Collection[int] = ()) -> Markup:
    """No tag spans two lines, so a script can split the result. `marked` lines become link targets."""
    data = source.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd").encode("utf-8", "replace")
    pieces, position = [], 0
    for start, negative_end, tag in _tokens(data, language):
        if start >= position:  # of nested tokens, the outermost wins
            opening, closing = _MARKS[tag]
            token = data[start:-negative_end].replace(b"\n", closing + b"\n" + opening)
            pieces += (data[position:start], opening, token, closing)
            position = -negative_end
    html = b"".join(pieces) + data[position:]
    for old, new in _REPLACEMENTS:
        html = html.replace(old, new)
    text = html.decode("utf-8", "replace")
    if marked:
        lines = text.split("\n")
        for number in marked:
            if 0 < number <= len(lines):
                lines[number - 1] = f'<mark id="L{number}">{lines[number - 1]}</mark>'
        text = "\n".join(lines)
    return Markup(text)


def _tokens(data: bytes, language: Language) -> list[tuple[int, int, str]]:
    if len(data) > _LONGEST:
        return []
    parser, query = _grammar(language is Language.PYTHON)
    captures = QueryCursor(query).captures(parser.parse(data).root_node)
    return sorted((node.start_byte, -node.end_byte, tag) for tag, nodes in captures.items() for node in nodes)


@cache
def _grammar(python: bool) -> tuple[Parser, Query]:
    grammar = Grammar((tree_sitter_python if python else tree_sitter_cuda).language())
    if python:
        patterns = _PYTHON_PATTERNS + _any_of(_PYTHON_KEYWORDS, "b")
    else:
        patterns = _CUDA_PATTERNS + _any_of(_CUDA_KEYWORDS, "b") + _any_of(_CUDA_WORDS, "var")
    return Parser(grammar), Query(grammar, patterns)


def _any_of(words: str, tag: str) -> str:
    return " [" + " ".join(f'"{word}"' for word in words.split()) + f"] @{tag}"

"""Find things in a kernel's source without being misled by comments and strings."""

import re
from functools import lru_cache

from sitegen.model import Kernel, Language

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'""", re.DOTALL)
_MAYBE_SKIPPED = re.compile(r"\b(?:if|else|case|default|catch|static(?=[^(]*=)|call_once)\b|\?")
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|endif)", re.MULTILINE)


@lru_cache(maxsize=8)
def code_of(source: str) -> str:
    """C++ without its comments and strings. Every line keeps its number."""
    return _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n") or " ", source)


def line_at(code: str, position: int) -> int:
    return code.count("\n", 0, position) + 1


def function_line(kernel: Kernel, name: str) -> int | None:
    """Where the kernel's file defines a GPU function, or None if it doesn't."""
    source = kernel.source or ""
    if not name or name not in source:
        return None
    return _definition_line(source if kernel.language is Language.PYTHON else code_of(source), name)


@lru_cache(maxsize=8)  # several rules ask about the same function in turn
def _definition_line(code: str, name: str) -> int | None:
    position = -1
    while (position := code.find(name, position + 1)) >= 0:
        end = position + len(name)
        before, after = code[max(0, position - 80) : position], code[end : end + 80]
        starts_word = before[-1:].isspace()
        if starts_word and before.rstrip().endswith(("void", "def", ")")) and after.lstrip().startswith("("):
            return line_at(code, position)
    return None


def always_runs(code: str, position: int) -> bool:
    """Whether nothing guards this place: no condition, macro or run-once initialiser."""
    before = code[:position]
    directives = _DIRECTIVE.findall(before)
    earlier, _, line = before.rpartition("\n")
    if directives.count("if") > directives.count("endif") or "#" in line or earlier.rstrip().endswith("\\"):
        return False
    headers: list[str] = []  # what stands before each brace that is still open
    start, function_start = 0, 0
    for match in re.finditer(r"[{};]", before):
        if match[0] == "{":
            headers.append(before[start : match.start()])
            if len(headers) == 1:
                function_start = match.end()
        elif match[0] == "}" and headers:
            headers.pop()
        start = match.end()
    if not headers or re.search(r"\bstatic\b[^;]*;.*\breturn\b", before[function_start:], re.DOTALL):
        return False
    return not any(_MAYBE_SKIPPED.search(text) for text in (*headers[1:], before[start:]))

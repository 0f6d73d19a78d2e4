"""Find the local files that C++ or CUDA code includes."""

import re

# Comments and strings are matched too, so that an #include inside one is passed over.
_INCLUDE = re.compile(
    r'^[ \t]*#[ \t]*include[ \t]*"([^"\n\0]+)"|//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"',
    re.MULTILINE | re.DOTALL,
)


def quoted_includes(code: str) -> list[str]:
    """The name in each `#include "name"`, in order."""
    return [name for name in _INCLUDE.findall(code) if name]

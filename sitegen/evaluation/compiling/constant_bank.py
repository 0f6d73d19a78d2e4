"""Give each user of __constant__ memory the addresses that it would have alone.

ptxas chooses other instructions for a variable that doesn't start the constant bank, so a neighbour's
data would change a kernel's speed. Each user therefore gets a copy of the unit's library, in which its
own variables come first. Only ptxas and the linker run again, and every symbol stays where the host
code expects to register it.
"""

import re

from sitegen.parsers.compiler import MODULE_NAME

_CONSTANT = re.compile(r"^(?:\.(?:visible|weak) )?\.const\b[^;]*;\n", re.MULTILINE)
_ENTRY = re.compile(r"^(?:\.(?:visible|weak) )?\.entry (\S+?)\([^{;]*\{", re.MULTILINE)
_BRACE = re.compile(r"//[^\n]*|[{}]")


def _module_in(text: str) -> str | None:
    found = MODULE_NAME.search(text)
    return found[0] if found else None


def constant_users(ptx: str) -> set[str]:
    """The modules that have data in the constant bank."""
    return {module for found in _CONSTANT.findall(ptx) if (module := _module_in(found))}


def ptx_for(module: str, ptx: str) -> str:
    """With its neighbours' constants after its own, and their kernels emptied to save ptxas the work."""

    def is_neighbours(text: str) -> bool:
        return _module_in(text) not in (None, module)

    end = [*_CONSTANT.finditer(ptx)][-1].end()
    declarations = _CONSTANT.sub(lambda found: "" if is_neighbours(found[0]) else found[0], ptx[:end])
    parts, position = [declarations, *filter(is_neighbours, _CONSTANT.findall(ptx))], end
    for entry in _ENTRY.finditer(ptx, end):
        if is_neighbours(entry[1]):
            parts.append(ptx[position : entry.end()] + "\n\tret;\n")
            position = _closing_brace(ptx, entry.end())
    return "".join([*parts, ptx[position:]])


def _closing_brace(ptx: str, start: int) -> int:
    depth = 1
    for found in _BRACE.finditer(ptx, start):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if depth == 0:
            return found.start()
    return len(ptx)

"""Find the one line of a build or run log that says what went wrong."""

import re

MAX_CAUSE_CHARACTERS = 300

_ARCHIVE_MARKER = "Error testing CUDA kernel: "
_BUILD_FAILED = "Error building extension"
_PRIVATE_PATH = re.compile(r"/(?:home|Users|root|var/tmp|tmp)/[^\s:;,'\"`()<>]+")
_WINDOWS_HOME = re.compile(r"[A-Za-z]:\\+Users\\+[^\\\n]+")
_HOME_ITSELF = re.compile(r"/(?:home|Users)/[^/]+/?")
_PATH_CHARACTER = re.compile(r"[\w.-]")
_PLACE = re.compile(r"(?:\((\d+)\)|:(\d+)(?::\d+)?): (?:fatal |catastrophic )?error(?: #[\w-]+)?: *(.*)")
_TOOL_ERROR = re.compile(r"^(?:ptxas|nvcc|nvlink)\b.*\b(?:error|fatal) *:|undefined reference|\berror: ")
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception)\b")


def strip_paths(text: str) -> str:
    """Cut paths in home and temporary folders down to the file's name, or its place in a package."""
    if "Users\\" in text:
        text = _WINDOWS_HOME.sub("~", text)
    return _PRIVATE_PATH.sub(_shorten, text)


def _shorten(match: re.Match[str]) -> str:
    path, before = match[0], match.string[max(match.start() - 200, 0) : match.start()]
    if before and _PATH_CHARACTER.match(before[-1]) and "://" in before.rpartition(" ")[2]:
        return path  # part of a URL
    separator = "/" if _PATH_CHARACTER.match(before[-1:]) and before[-2:] not in ("-I", "-L") else ""
    if _HOME_ITSELF.fullmatch(path):
        return f"{separator}~"
    _, packages, inside = path.rpartition("-packages/")
    return separator + (inside if packages else path.rstrip("/").rpartition("/")[2])


def error_cause(log: str) -> str:
    """One line without private paths; empty for an empty log."""
    before, marker, after = log.rpartition(_ARCHIVE_MARKER)
    stated = after.strip().partition("\n")[0] if marker else ""
    if stated and not stated.startswith(_BUILD_FAILED):
        cause = stated
    else:
        lines = [line.strip()[:2000] for line in (before + after).splitlines() if line.strip()]
        cause = _compiler_error(lines) or stated or _last_exception(lines) or (lines[-1] if lines else "")
    cause = " ".join(strip_paths(cause).split())
    return cause if len(cause) <= MAX_CAUSE_CHARACTERS else cause[: MAX_CAUSE_CHARACTERS - 1] + "…"


def _compiler_error(lines: list[str]) -> str:
    """The first error, since later ones often follow from it."""
    for line in lines:
        if "error" not in line and "fatal" not in line and "undefined" not in line:
            continue
        if place := _PLACE.search(line):
            path = line[: place.start()]
            own = path.endswith((".cu", ".cpp"))
            return (
                f"{'line' if own else path.rpartition('/')[2] + ', line'} {place[1] or place[2]}: {place[3]}"
            )
        if _TOOL_ERROR.search(line) and not _EXCEPTION.match(line):
            return line
    return ""


def _last_exception(lines: list[str]) -> str:
    return next((line for line in reversed(lines) if _EXCEPTION.match(line)), "")

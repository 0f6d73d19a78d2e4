"""Find the templates and content that ship with sitegen."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent


def bundled(name: Literal["templates", "content"]) -> Path:
    """A wheel holds the folder inside the package; an editable install, at the top of the repository."""
    in_wheel = _PACKAGE / "bundled" / name
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parent / name

"""Find the templates, content and workflow that ship with sitegen."""

from pathlib import Path
from typing import Final, Literal

PACKAGE = Path(__file__).resolve().parent
PAGES_WORKFLOW: Final = ".github/workflows/pages.yml"


def bundled(name: Literal["templates", "content", ".github/workflows/pages.yml"]) -> Path:
    """A wheel holds these inside the package; an editable install, at the top of the repository."""
    in_wheel = PACKAGE / "bundled"
    return (in_wheel if in_wheel.is_dir() else PACKAGE.parent) / name

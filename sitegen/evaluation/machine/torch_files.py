"""Learn about the installed torch from its files, since importing it takes seconds."""

import importlib.util
import re
from pathlib import Path


def installed_torch() -> Path | None:
    spec = importlib.util.find_spec("torch")
    return Path(spec.origin).parent if spec and spec.origin else None


def torch_version(folder: Path) -> str:
    """`torch.__version__`, which has a suffix such as `+cu130` where the package's metadata may not."""
    return search_file(folder / "version.py", r"^__version__ = '(.*)'") or "unknown"


def search_file(path: Path, pattern: str) -> str:
    """The pattern's group where a line has it; empty if none does, or the file is missing."""
    match = path.is_file() and re.search(pattern, path.read_text("utf-8", "replace"), re.MULTILINE)
    return match[1] if match else ""

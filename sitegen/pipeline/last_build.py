"""Remember the last build's command line for `serve` and `publish`.

It names local paths, so it is kept out of the site and out of git.
"""

import json
from pathlib import Path

from sitegen.config import OPTIONS, Given
from sitegen.config.options import RENDERING, SELECTING
from sitegen.pipeline.terminal import warn

_FILE = Path(".sitegen/last-build.json")


def remember_build(given: Given) -> None:
    try:
        _FILE.parent.mkdir(exist_ok=True)
        (_FILE.parent / ".gitignore").write_text("*\n")
        _FILE.write_text(json.dumps(_shaping_the_site(given), indent=2) + "\n")
    except OSError as error:
        warn(f"Can't write {_FILE} ({error.strerror}), so give `sitegen serve` this build's options.")


def recall_build() -> dict[str, object]:
    try:
        given = _shaping_the_site(json.loads(_FILE.read_bytes()))
        for name, value in given.items():
            OPTIONS[name].parse(value)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, AttributeError):
        warn(f"{_FILE} is damaged, so the last build's options are not used.")
        return {}
    return given


def _shaping_the_site(given: Given) -> dict[str, object]:
    return {name: value for name, value in given.items() if name in (*SELECTING, *RENDERING)}

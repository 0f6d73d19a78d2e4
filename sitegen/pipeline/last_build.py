"""Remember the last build's command line for `serve` and `publish`.

It names local paths, so it is kept out of the site and out of git.
"""

import json
import os
from pathlib import Path

from sitegen.config import OPTIONS, Given
from sitegen.config.options import RENDERING, SELECTING
from sitegen.pipeline.terminal import warn

LAST_BUILD = Path(".sitegen/last-build.json")


def state_folder() -> Path:
    LAST_BUILD.parent.mkdir(exist_ok=True)
    (LAST_BUILD.parent / ".gitignore").write_text("*\n")
    return LAST_BUILD.parent


def remember_build(given: Given) -> None:
    try:
        partial = state_folder() / f"{os.getpid()}.partial"  # a running `serve` may read at any time
        partial.write_text(json.dumps(_shaping_the_site(given), indent=2) + "\n")
        partial.replace(LAST_BUILD)
    except OSError as error:
        warn(f"Can't write {LAST_BUILD} ({error.strerror}), so give `sitegen serve` this build's options.")


def recall_build() -> dict[str, object]:
    try:
        given = _shaping_the_site(json.loads(LAST_BUILD.read_bytes()))
        for name, value in given.items():
            OPTIONS[name].parse(value)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, AttributeError):
        warn(f"{LAST_BUILD} is damaged, so the last build's options are not used.")
        return {}
    return given


def _shaping_the_site(given: Given) -> dict[str, object]:
    return {name: value for name, value in given.items() if name in (*SELECTING, *RENDERING)}

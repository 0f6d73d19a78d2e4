import json
import os
import sys
from pathlib import Path

import pytest


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """Put the fake tools first on PATH. Calling the fixture lists the processes that they started."""
    for tool in ("ncu", "compute-sanitizer"):
        script = tmp_path / tool
        script.write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -S -m tests.evaluation.profiling.fake_tool "$@"\n'
        )
        script.chmod(0o755)
    notes = tmp_path / "starts"
    notes.touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    monkeypatch.setenv("SITEGEN_STARTS", str(notes))
    return lambda: [json.loads(line) for line in notes.read_text().splitlines()]

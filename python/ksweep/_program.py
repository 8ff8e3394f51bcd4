"""Starts the ksweep program, which does all the work."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).absolute().parent / "bin" / "ksweep"
StrPath = str | os.PathLike[str]


class Error(Exception):
    """ksweep has refused its input, or could not go on. The text names the cause."""


def environment() -> dict[str, str]:
    """A Python reference gets this interpreter, and so the packages that its caller has."""
    return {"KSWEEP_PYTHON": sys.executable, **os.environ}


def query(*arguments: StrPath) -> str:
    """The output of a command that only reads. Status 1 means that it reports failed trials."""
    finished = subprocess.run(
        [PROGRAM, *arguments], capture_output=True, encoding="utf-8", errors="replace"
    )
    if finished.returncode not in (0, 1):
        raise Error(finished.stderr.strip() or f"ksweep ended with status {finished.returncode}")
    return finished.stdout


def query_json(*arguments: StrPath) -> Any:
    return json.loads(query(*arguments))

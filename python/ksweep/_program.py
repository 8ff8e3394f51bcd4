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


def only_gpu(index: int) -> dict[str, str]:
    """The variables that hide every visible GPU but the one with this index."""
    visible = os.environ.get("HIP_VISIBLE_DEVICES") or os.environ.get("CUDA_VISIBLE_DEVICES")
    entries = visible.split(",") if visible else []
    if entries and index >= len(entries):
        raise Error(f"there is no device {index} among the visible ones, {visible}")
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == "" and not visible
    chosen = entries[index] if entries else "" if hidden else str(index)
    return {"CUDA_VISIBLE_DEVICES": chosen, "HIP_VISIBLE_DEVICES": chosen}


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

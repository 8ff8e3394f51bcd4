"""Keeps winners between processes, each in a small file of its own."""

import json
import os
import secrets
import shutil
import warnings
from dataclasses import asdict
from pathlib import Path

from ksweep._identity import digest
from ksweep._triton.sweep import Winner


def cache_folder() -> Path:
    """The same as that of the binary cache."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ksweep"
    return Path(os.environ.get("KSWEEP_CACHE_DIR") or usual).absolute()


class Entry:
    """The place of one winner. `identity` is all that the choice depends on."""

    def __init__(self, kernel: str, identity: object) -> None:
        self.path = cache_folder() / "autotune" / kernel / f"{digest(identity)}.json"

    def load(self) -> Winner | None:
        try:
            return Winner(**json.loads(self.path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def keep_results(self, result_file: Path) -> str:
        """Returns where the copy is."""
        kept = self.path.with_suffix(".h5")
        return str(kept) if self._replace(kept, result_file) else ""

    def store(self, winner: Winner, folder: Path) -> None:
        (folder / "winner.json").write_text(json.dumps(asdict(winner), indent=2) + "\n")
        self._replace(self.path, folder / "winner.json")

    @staticmethod
    def _replace(path: Path, source: Path) -> bool:
        """Several processes may tune the same key, and each leaves a whole file."""
        part = path.with_name(f"{secrets.token_hex(8)}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                shutil.copyfile(source, part)
                part.replace(path)
            finally:
                part.unlink(missing_ok=True)
        except OSError as error:
            warnings.warn(f"ksweep cannot keep a winner: {error}", stacklevel=2)
            return False
        return True

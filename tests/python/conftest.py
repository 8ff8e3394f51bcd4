import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """A current folder with the examples, and a binary cache and temporary folder of its own."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if seed := os.environ.get("KSWEEP_TEST_SEED_CACHE"):
        shutil.copytree(seed, tmp_path / "cache")
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KSWEEP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return tmp_path

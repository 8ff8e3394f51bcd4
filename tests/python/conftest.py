"""The tests in `device` run on the GPU if KSWEEP_TEST_BACKEND is `cuda` or `hip`."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ON_GPU = os.environ.get("KSWEEP_TEST_BACKEND", "host") != "host"

if not ON_GPU:
    os.environ |= {"CUDA_VISIBLE_DEVICES": "", "TRITON_INTERPRET": "1"}
if "triton" in os.environ.get("KSWEEP_REQUIRE_BACKENDS", "").split():
    assert find_spec("triton")
    assert find_spec("torch")


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared") / "cache"
    if seed := os.environ.get("KSWEEP_TEST_SEED_CACHE"):
        shutil.copytree(seed, folder)
    return folder


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, cache):
    """A current folder with the examples, a temporary folder of its own, and no known winners."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.rmtree(cache / "autotune", ignore_errors=True)
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KSWEEP_CACHE_DIR", str(cache))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(cache / "triton"))
    return tmp_path


@pytest.fixture
def device():
    """PyTorch's name for where the tensors lie."""
    return "cuda" if ON_GPU else "cpu"


@pytest.fixture
def gpu():
    if not ON_GPU:
        pytest.skip("needs a GPU")

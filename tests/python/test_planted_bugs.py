"""The bugs of `benchmarks/bug_hunt` still fit the kernels that they are planted in."""

import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUGS = tomllib.loads((ROOT / "benchmarks/workloads/planted_bugs.toml").read_text())["bug"]


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug["name"])
def test_its_text_is_in_the_kernel_once(bug):
    assert (ROOT / "configs/kernels" / bug["file"]).read_text().count(bug["old"]) == 1

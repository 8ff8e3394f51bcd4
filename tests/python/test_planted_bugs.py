"""The bugs of `benchmarks/bug_hunt` still fit the kernels that they are planted in."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

import ksweep

ROOT = Path(__file__).resolve().parents[2]
BUGS = tomllib.loads((ROOT / "benchmarks/workloads/planted_bugs.toml").read_text())["bug"]


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug["name"])
def test_its_text_is_in_the_kernel_once(bug):
    assert (ROOT / "configs/kernels" / bug["file"]).read_text().count(bug["old"]) == 1


@pytest.mark.skipif(not os.environ.get("KSWEEP_FULL_TESTS"), reason="scripts/test --full runs it")
@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug["name"])
def test_the_kernel_still_compiles_with_it(bug):
    kernels = shutil.copytree(ROOT / "configs/kernels", Path("kernels"))
    source = kernels / bug["file"]
    source.write_text(source.read_text().replace(bug["old"], bug["new"]))
    manifest = kernels / bug["family"] / "kernel.toml"
    manifest.write_text('include_dirs = "../include"\n' + manifest.read_text())
    results = ksweep.run(
        manifest, "built.h5", backend="host", build_only=True, strategy="grid", trials=1
    )
    assert list(results.trials.status) == ["built"]

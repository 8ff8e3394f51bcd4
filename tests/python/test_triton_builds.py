"""Compiles Triton kernels for real GPUs, which need not be there."""

import os
import runpy
from pathlib import Path

import pytest

import ksweep

pytest.importorskip("triton")
NEW_HIPRTC = Path(ksweep.__file__).parents[2] / "tests" / "new-hiprtc"


@pytest.mark.parametrize(("arch", "backend"), [("sm_90", "cuda"), ("gfx942", "new-rtc")])
def test_a_kernel_builds_or_names_its_error(arch, backend, monkeypatch):
    if backend not in os.environ.get("KSWEEP_REQUIRE_BACKENDS", "").split():
        pytest.skip(f"KSWEEP_REQUIRE_BACKENDS lacks {backend}")
    monkeypatch.setenv("KSWEEP_BACKEND_PATH", str(NEW_HIPRTC))
    values = {"BLOCK": [100, 256], "WARPS": 2, "columns": 100}
    results = ksweep.run("examples/triton", "out.h5", build_only=True, arch=arch, set=values)
    trials = results.trials.set_index("BLOCK")
    assert dict(trials["status"]) == {100: "build_error", 256: "built"}
    assert "power of 2" in trials["message"][100]


def test_the_moe_example_groups_routes_by_expert():
    torch = pytest.importorskip("torch")
    example = runpy.run_path("examples/vllm_moe/tune_moe.py")
    tokens, experts, block = 700, 5, 16
    routes = torch.empty(tokens, 2, dtype=torch.int32)
    example["route"](routes, tokens, experts, 2)
    grouped, owners, padded = (torch.zeros(n, dtype=torch.int32) for n in (1500, 100, 1))
    example["group_routes"][(experts,)](routes, grouped, owners, padded, 2 * tokens, 32, block)
    listed = grouped[:padded]
    real = listed < 2 * tokens
    assert sorted(listed[real].tolist()) == list(range(2 * tokens))
    assert routes.flatten()[listed[real]].equal(owners.repeat_interleave(block)[:padded][real])

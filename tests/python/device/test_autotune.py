import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ksweep

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = triton.language
pytestmark = pytest.mark.filterwarnings("ignore:.*configs failed")

N = 100
WRONG, FAULTS, HANGS, ALSO_WRONG, REFUSED, IDLE = range(1, 7)


@pytest.fixture(autouse=True)
def workspace(cache, monkeypatch):
    """With one folder and environment, the tests share their executors, which are slow to start."""
    shutil.rmtree(cache / "autotune", ignore_errors=True)
    monkeypatch.chdir(cache.parent)
    monkeypatch.setenv("KSWEEP_CACHE_DIR", str(cache))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(cache / "triton"))
    monkeypatch.setattr("ksweep._server.environment", lambda: variables)
    variables = ksweep._program.environment() | {"PYTEST_CURRENT_TEST": ""}


@triton.jit
def twice(value):
    return 2 * value


@triton.jit
def double(y, x, n, stride, BLOCK: tl.constexpr, FLAW: tl.constexpr):
    tl.static_assert(FLAW != 5)
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = twice(tl.load(x + i * stride, i < n))
    if FLAW == 1 or FLAW == 4:
        value += FLAW
    if FLAW == 2:
        value += tl.load(x + (1 << 44))
    if FLAW == 3:
        while tl.load(x, volatile=True) < 100:
            value += 1
    tl.store(y + i, value, (i < n) & (FLAW != 6))


@triton.jit
def total(y, x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y, tl.sum(tl.load(x + i, i < n, 0)))


def grid(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


def tuned(*flaws, **keywords):
    configs = [triton.Config({"BLOCK": 32 << n, "FLAW": flaw}) for n, flaw in enumerate(flaws)]
    return ksweep.autotune(configs, ["n"], **keywords)(double)


def call(kernel, device, n=N, scale=1):
    x, y = scale * torch.rand(n, device=device), torch.zeros(n, device=device)
    kernel[grid](y, x, n, 1)
    return torch.equal(y, 2 * x)


def statuses(kernel):
    records = ksweep.open(kernel.best_result.result_file).records
    return {row["FLAW"]: row["status"] for row in records if not row["outdated"]}


def test_a_wrong_a_faulting_and_a_hanging_config_each_cost_one_trial(device):
    kernel = tuned(0, WRONG, FAULTS, HANGS, 0, timeout=1)
    with pytest.warns(UserWarning, match="3 of 5 configs failed"):
        assert call(kernel, device)
    expected = {0: "pass", WRONG: "wrong", FAULTS: "crash", HANGS: "timeout"}
    assert statuses(kernel) == expected
    assert kernel.best_result.checked_against == "1 other config"


@pytest.mark.parametrize("flaw", [WRONG, FAULTS])
def test_a_bad_first_config_is_outvoted(flaw, device):
    kernel = tuned(flaw, 0, 0)
    assert call(kernel, device)
    assert kernel.best_config.kwargs["FLAW"] == 0


def test_a_config_that_does_nothing_never_wins(device):
    assert call(tuned(IDLE, 0, 0), device, scale=1e-4)
    kernel = tuned(0, IDLE, 0)
    with pytest.warns(UserWarning, match="prove nothing"):
        call(kernel, device, scale=0)
    assert kernel.best_config is kernel.configs[0]
    assert call(kernel, device)
    assert statuses(kernel)[IDLE] == "wrong"
    assert call(kernel, device, n=0)


def test_a_mask_excuses_no_error_beside_it(device):
    x = torch.rand(N, device=device).masked_fill(torch.arange(N, device=device) % 2 == 0, -1e9)
    kernel = tuned(0, WRONG, reference=lambda x: 2 * x)
    kernel[grid](torch.empty_like(x), x, N, 1)
    assert statuses(kernel) == {0: "pass", WRONG: "wrong"}


def test_a_hook_prepares_only_its_own_config(device):
    def clear(arguments):
        arguments["y"].zero_()

    configs = [triton.Config({"BLOCK": 8}, pre_hook=clear), triton.Config({"BLOCK": 128})]
    kernel = ksweep.autotune(configs, ["n"], reference=lambda x: x.sum())(total)
    with torch.inference_mode():
        x, y = torch.ones(N, device=device), torch.full((1,), 5.0, device=device)
        kernel[grid](y, x, N)
    assert (y.item(), kernel.best_result.failures) == (N, 1)


def test_another_reference_reuses_no_verdict(device):
    def sweep(factor):
        kernel = tuned(0, 0, reference=lambda x: factor * x)
        with kernel.ahead_of_time("twice.h5"):
            call(kernel, device)

    sweep(2)
    with pytest.raises(ksweep.Error, match="wrong"):
        sweep(3)


def test_a_tie_is_an_error(device):
    with pytest.raises(ksweep.Error, match="none has the most votes"):
        call(tuned(0, WRONG), device)


def test_a_reference_overrules_the_majority(device):
    kernel = tuned(WRONG, WRONG, 0, reference=lambda x: 2 * x)
    assert call(kernel, device)
    assert kernel.best_result.checked_against == "reference"
    with pytest.raises(ksweep.Error, match=r"none of the 2 configs .*:\n.*wrong"):
        call(tuned(WRONG, ALSO_WRONG, reference=lambda x: 2 * x), device)


def test_a_winner_is_kept_for_its_key_and_source(device, monkeypatch):
    assert call(tuned(0, 0), device)
    monkeypatch.setattr("ksweep._triton.autotuner.server", None)
    assert call(tuned(0, 0), device)
    for kernel, n in ((tuned(0, 0), N + 1), (tuned(0, 0, 0), N)):
        with pytest.raises(TypeError):
            call(kernel, device, n)


def test_strided_misaligned_and_aliased_tensors(device):
    x = torch.rand(3 * N + 1, device=device)
    y, before = torch.empty(N, device=device), x.clone()
    tuned(0, WRONG, 0)[grid](y, x[1::3], N, 3)
    assert torch.equal(y, 2 * x[1::3])
    tuned(0, WRONG, 0)[grid](x, x, len(x), 1)
    assert torch.equal(x, 2 * before)


@pytest.mark.parametrize(("keyword", "start"), [("restore_value", 5), ("reset_to_zero", 0)])
def test_tuning_leaves_no_trace_in_an_accumulator(keyword, start, device):
    configs = [triton.Config({"BLOCK": block}) for block in (32, 64, 128)]
    pruning = {"early_config_prune": lambda configs, *_, **__: configs[1:]}
    kernel = ksweep.autotune(configs, ["n"], pruning, **{keyword: ["y"]})(total)
    x, y = torch.ones(N, device=device), torch.full((1,), 5.0, device=device)
    kernel[grid](y, x, N)
    assert y.item() == start + N
    assert kernel.best_result.trials == 2


def test_a_large_space_is_searched(device):
    configs = [triton.Config({"BLOCK": 128, "FLAW": -n}) for n in range(100)]
    kernel = ksweep.autotune(configs, ["n"], trials=18)(double)
    assert call(kernel, device)
    assert kernel.best_result.trials == 18


def test_an_application_finds_the_winners_of_a_job(device, monkeypatch):
    Path("sweep.py").write_text(f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
from test_autotune import *
kernel = tuned(0, WRONG, 0)
with kernel.ahead_of_time("all.h5", share_gpus=True):
    for n in (50, 60):
        call(kernel, {device!r}, n)
""")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    subprocess.run([*launcher, sys.executable, "-B", "sweep.py"], check=True, timeout=300)
    assert sorted(ksweep.open("all.h5").winners["n"]) == [50, 60]
    monkeypatch.setattr("ksweep._triton.autotuner.server", None)
    assert call(tuned(0, WRONG, 0), device, 60)


def test_the_application_builds_nothing_but_the_winner(gpu, monkeypatch):
    built = []
    monkeypatch.setattr(triton.knobs.compilation, "listener", lambda **facts: built.append(facts))
    double.device_caches.clear()
    kernel = tuned(0, REFUSED, 0)
    assert call(kernel, "cuda")
    assert statuses(kernel) == {0: "pass", REFUSED: "invalid"}
    assert [facts["cache_hit"] for facts in built] == [True]


def test_a_nearly_full_gpu_gets_a_clear_message(gpu):
    filler = torch.empty(torch.cuda.mem_get_info()[0] - 2**28, dtype=torch.uint8, device="cuda")
    try:
        with pytest.raises(ksweep.Error, match="GiB are free"):
            call(tuned(0, 0), "cuda")
    finally:
        del filler
        torch.cuda.empty_cache()

import json
import math
from pathlib import Path

import numpy
import pytest

import ksweep

ADD = """
__global__ void add(float* c, const float* a, const float* b, int n) {
  int i = blockIdx.x * block_size_x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
"""
N = 1000
A, B = numpy.random.default_rng(0).random((2, N), numpy.float32)
BLOCKS = {"block_size_x": [32, 64]}


def tune(source=ADD, parameters=BLOCKS, **keywords):
    arguments = [numpy.zeros_like(A), A, B, numpy.int32(N)]
    usual = {"answer": [A + B, None, None, None], "iterations": 3, "quiet": True}
    return ksweep.tune_kernel("add", source, N, arguments, parameters, **usual | keywords)


def reasons(results, name):
    return {row[name]: row.get("__reason__", "").partition(":")[0] for row in results}


def test_results_have_kernel_tuners_form(capsys):
    results, env = tune(
        parameters={"block_size_x": [32, 64, 2048], "fast": [True, False]},
        restrictions=["fast or block_size_x == 32", lambda p: p["block_size_x"] > 0],
        metrics={"rate": lambda p: N / p["time"], "twice": "2 * rate"},
        quiet=False,
    )
    configs = [(row["block_size_x"], row["fast"]) for row in results]
    assert configs == [(32, True), (32, False), (64, True)]
    for row in results:
        assert row["twice"] == 2 * N / row["time"]
        assert len(row["times"]) == 3
    assert env["best_config"] in results
    assert env["checked_against"] == "given"
    assert "best by time: block_size_x=" in capsys.readouterr().out
    json.dumps((results, env))


def test_each_failed_config_is_a_row_with_its_reason():
    faults = """
    #if fault == 1
    #error refused
    #endif
    if (fault == 2) c[0] = -1;
    if (fault == 3) *(volatile float*)8 = 0;
    if (fault == 4) c[n] = 0;
    """
    source = ADD.replace("b[i];", "b[i];\n" + faults)
    results, env = tune(source, {"block_size_x": [64], "fault": range(5)})
    expected = {0: "", 1: "build_error", 2: "wrong", 3: "crash", 4: "wrong"}
    assert reasons(results, "fault") == expected
    assert results[1]["__error__"] == "CompilationFailedConfig"
    assert min(results, key=lambda row: row["time"]) == env["best_config"] == results[0]


def test_atol_is_the_tolerance():
    source = ADD.replace("b[i];", "b[i] + error;")
    results, _ = tune(source, {"block_size_x": [64], "error": [0.005, 0.02]}, atol=0.01)
    assert reasons(results, "error") == {0.005: "", 0.02: "wrong"}


def test_verify_decides_and_its_exception_comes_back():
    def verify(answer, results, atol):
        return abs(results[0].sum() - answer[0]) < atol

    source = ADD.replace("b[i];", "b[i] + error;")
    keywords = {"answer": [(A + B).sum(), None, None, None], "atol": 1}
    results, _ = tune(source, {"block_size_x": [64], "error": [0, 1]}, verify=verify, **keywords)
    assert reasons(results, "error") == {0: "", 1: "wrong"}
    with pytest.raises(ZeroDivisionError):
        tune(verify=lambda *_: 1 / 0)


def test_without_an_answer_nothing_is_said_to_be_checked():
    results, env = tune(answer=None)
    assert all(math.isfinite(row["time"]) for row in results)
    assert env["checked_against"] == "nothing"


@pytest.mark.parametrize(("higher", "best"), [(True, 64), (False, 32)])
def test_a_metric_can_be_the_objective(higher, best):
    metrics = {"size": lambda p: p["block_size_x"]}
    _, env = tune(metrics=metrics, objective="size", objective_higher_is_better=higher)
    assert env["best_config"]["block_size_x"] == best


def test_templates_structs_constants_options_and_divisors():
    Path("headers").mkdir()
    Path("headers/line.h").write_text("struct Line { float slope; int n; };")
    Path("scale.cu").write_text("""
    #include "line.h"
    __constant__ float offsets[2];
    template <class T> __global__ void scale(T* x, Line line) {
      #pragma unroll loop_unroll_factor_0
      for (int step = 0; step < tile; ++step) {
        int i = (blockIdx.x * tile + step) * threads + threadIdx.x;
        if (i < line.n) x[i] = x[i] * line.slope + offsets[1] + EXTRA;
      }
    }""")
    line = numpy.array((2, N), [("slope", "f4"), ("n", "i4")])[()]
    results, _ = ksweep.tune_kernel(
        "scale<kind>",
        "scale.cu",
        N,
        [A, line],
        {"kind": ["float"], "threads": [32], "tile": [1, 3], "loop_unroll_factor_0": [0, 2]},
        grid_div_x=["threads", "tile"],
        block_size_names=["threads"],
        cmem_args={"offsets": numpy.float32([0, 5])},
        compiler_options=["-I", "headers", "-DEXTRA=7", "-O3"],
        answer=[2 * A + 12, None],
        quiet=True,
    )
    assert [row.get("__reason__") for row in results] == [None] * 4


def test_a_function_may_give_each_config_its_source():
    def source(config):
        return ADD.replace("a[i] + b[i]", f"a[i] {config['operator']} b[i]")

    results, _ = tune(source, {"block_size_x": [64], "operator": ["+", "-"]})
    assert reasons(results, "operator") == {"+": "", "-": "wrong"}


def test_a_cache_saves_the_configs_that_it_has():
    first, _ = tune(cache="add")
    # Kernel Tuner leaves its file so when it is interrupted, and some editors add the mark.
    text = Path("add.json").read_text()
    Path("add.json").write_text("\ufeff" + text[:-3] + ",\r\n")
    second, _ = tune(parameters={"block_size_x": [32, 64, 128]}, cache="add")
    assert second[:2] == first
    assert list(json.loads(Path("add.json").read_text())["cache"]) == ["32", "64", "128"]
    assert not list(Path().glob("add.json.*"))
    with pytest.raises(ksweep.Error, match="tune_params_keys"):
        tune(parameters={**BLOCKS, "other": [1]}, cache="add")


@pytest.mark.parametrize("kept", [{"cache": "add"}, {"output": "add.h5"}])
def test_a_corrected_answer_is_checked_anew(kept):
    assert "best_config" not in tune(answer=[A - B, None, None, None], **kept)[1]
    assert "best_config" in tune(**kept)[1]


def test_a_result_file_reuses_no_pass_of_another_check():
    assert "best_config" in tune(output="a.h5")[1]
    assert "best_config" not in tune(answer=[A - B, None, None, None], output="a.h5")[1]
    assert "best_config" in tune(verify=lambda *_: True, output="b.h5")[1]
    assert "best_config" not in tune(verify=lambda *_: False, output="b.h5")[1]


def test_an_interrupted_call_leaves_its_results_in_the_cache():
    verdicts = [True]

    def verify(*_):
        if not verdicts:
            raise KeyboardInterrupt
        return verdicts.pop()

    with pytest.raises(KeyboardInterrupt):
        tune(verify=verify, cache="add")
    assert len(json.loads(Path("add.json").read_text())["cache"]) == 1


@pytest.mark.parametrize("time", ["NaN", "null", '"1"'])
def test_a_cached_time_must_be_a_number(time):
    Path("add.json").write_text(f'{{"cache": {{"32": {{"time": {time}}}')
    with pytest.raises(ksweep.Error, match="the result 32 has the time"):
        tune(cache="add")


def test_a_strategy_keeps_to_its_budget():
    parameters = {"block_size_x": [64], "unused": range(1000)}
    results, _ = tune(
        ADD, parameters, strategy="genetic_algorithm", strategy_options={"max_fevals": 3}
    )
    assert len(results) == 3


def test_run_kernel_returns_the_arguments_afterwards():
    arguments = [numpy.zeros((10, 100), numpy.float32), A, B, numpy.int32(N)]
    after = ksweep.run_kernel("add", ADD, N, arguments, {"block_size_x": 64})
    assert numpy.array_equal(after[0], (A + B).reshape(10, 100))
    assert not arguments[0].any()


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_of_other_libraries(library, device):
    module = pytest.importorskip(library)
    if library == "cupy" and device == "cpu":
        pytest.skip("needs a GPU")
    place = {"device": device} if library == "torch" else {}
    c, a, b = (module.asarray(array, **place) for array in (0 * A, A, B))
    arguments, answer = [c, a, b, numpy.int32(N)], [a + b, None, None, None]
    _, env = ksweep.tune_kernel("add", ADD, N, arguments, BLOCKS, answer=answer, quiet=True)
    assert "best_config" in env


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"lang": "OpenCL"}, "OpenCL"),
        ({"observers": [object()]}, "observers"),
        ({"texmem_args": {"t": A}}, "texmem_args"),
        ({"strategy": "guess"}, "guess"),
        ({"restrictions": ["block_size_x > 99"]}, "no config"),
        ({"answer": [A[:5], None, None, None]}, "5 elements"),
        ({"source": "absent.cu"}, "absent.cu"),
    ],
)
def test_what_cannot_be_done_is_named(keywords, cause):
    with pytest.raises(ksweep.Error, match=cause):
        tune(**keywords)

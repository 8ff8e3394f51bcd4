"""`tune_kernel`."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ksweep._arrays import bytes_of, library_of
from ksweep._caller import Judgement, Read
from ksweep._identity import identity_of
from ksweep._kernel_tuner.cache import Cache
from ksweep._kernel_tuner.kernel import Kernel, Sweep, kernel_of, refuse
from ksweep._kernel_tuner.results import completed, line_of, result_of, sign_of, with_metrics
from ksweep._kernel_tuner.space import Config, configs_of
from ksweep._program import Error, StrPath, query_json
from ksweep._results import column
from ksweep._sweeps import Gpus

USUAL_TRIALS, USUAL_FRACTION = 100, 0.1
# The model search stands in for each of these.
OPTIMISERS = """adaptive_tabu_greywolf basinhopping bayes_opt diff_evo dual_annealing
firefly_algorithm genetic_algorithm greedy_ils greedy_mls hybrid_vndx minimize mls
ordered_greedy_mls pso pyatf_strategies simulated_annealing skopt"""


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Sequence[Any] | None = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: int | None = None,
    iterations: int = 7,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: StrPath | None = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = None,
    parallel: bool | int | None = None,
    observers: Sequence[Any] | None = None,
    objective: str | None = None,
    objective_higher_is_better: bool | None = None,
    objectives: Mapping[str, bool] | None = None,
    seed: int | None = None,
    *,
    output: StrPath | None = None,
    timeout: float | str = 10,
) -> tuple[list[Config], dict[str, Any]]:
    """Takes Kernel Tuner's arguments and returns its results; docs/kernel-tuner.md has the details.

    A failed config is a result with `__error__` and `__reason__`. `output` keeps the result file.
    """
    kernel = kernel_of(locals())
    refuse(simulation_mode=simulation_mode, observers=observers, objectives=objectives)
    objective = objective or "time"
    if objective not in ("time", *(metrics or {})):
        raise Error(f"the objective {objective} is neither time nor one of the metrics")
    sign = sign_of(objective, objective_higher_is_better)
    if answer is not None and len(answer) != len(arguments):
        raise Error(f"there are {len(arguments)} arguments, but the answer has {len(answer)} items")
    if answer is not None and verify is None:
        kernel.arguments.expect(answer, atol)
    tune_params = {name: list(values) for name, values in tune_params.items()}
    configs = list(filter(kernel.geometry.fits, configs_of(tune_params, restrictions)))
    if not configs:
        raise Error("no config meets the restrictions and has at most 1024 threads in a block")
    options = search_options(strategy, strategy_options or {}, len(configs))
    options |= {"samples": iterations, "min_samples": iterations, "seed": seed, "timeout": timeout}
    with_metrics(guessed_result(configs[0], 1000), metrics)  # A mistake shows before the sweep.

    def judge(config: Config, time_us: float, read: Read) -> Judgement:
        objection = objection_of(kernel, answer, atol, verify, read) if verify else ""
        if "score" not in asks or objection:
            return Judgement(objection)
        score = sign * float(with_metrics(guessed_result(config, time_us), metrics)[objective])
        return Judgement("", score if math.isfinite(score) else None)

    asks = ["verdict"] * bool(verify) + ["score"] * (objective != "time" or sign < 0)
    env: dict[str, Any] = {"iterations": iterations, "compiler_options": compiler_options}
    known: dict[int, Config] = {}
    stored = None
    if cache:
        env["device_name"] = device_name(device)
        size = "callable" if callable(problem_size) else problem_size
        header = {
            "device_name": env["device_name"],
            "kernel_name": kernel_name,
            "problem_size": size,
            "tune_params_keys": list(tune_params),
            "tune_params": tune_params,
            "objective": objective,
        }
        stored = Cache(cache, header)
        known = {
            number: stored.results[key] | config
            for number, config in enumerate(configs)
            if (key := stored.key_of(config)) in stored.results
        }
    left = [number for number in range(len(configs)) if number not in known]
    if "trials" in options:
        options["trials"] -= len(known)
    winner, unchecked = None, list[str]()
    if left and options.get("trials", 1) > 0:
        file = Path(output) if output else Path(f"{stored.path}.h5") if stored else None
        gpus: Gpus = "all" if parallel is True else int(parallel or 1)
        scoring = (metrics if "score" in asks else None, objective, sign)
        identity = (
            identity_of([verify, verified_answer(verify, answer), atol, *scoring]) if file else None
        )
        sweep = Sweep(kernel, [configs[number] for number in left], judge, asks, identity)
        try:
            sweep.run(device, gpus, file, not quiet, options)
        finally:
            new = {left[n]: result_of(configs[left[n]], each) for n, each in sweep.records.items()}
            if stored and sweep.is_rank0 and new:
                stored.add(
                    r if "__error__" in r else with_metrics(r, metrics) for r in new.values()
                )
                if file and not output and not sweep.in_job:
                    file.unlink()
        known |= new
        for place, record in sweep.records.items():
            env["device_name"] = column(record, "device")
            env["checked_against"] = column(record, "checked_against")
            if record["status"] == "unchecked":
                unchecked.append(column(record, "message") if answer else "there is no answer")
            if column(record, "winner") and len(left) == len(configs):
                winner = left[place]
    results = {number: completed(known[number], metrics) for number in sorted(known)}
    passed = [result for result in results.values() if "__error__" not in result]
    best = results.get(winner) if winner is not None else None
    if best is None and passed:
        best = min(passed, key=lambda result: sign * result[objective])
    if best:
        env["best_config"] = best
    if not quiet:
        shown = [*tune_params, "time", *(metrics or {})]
        print(*(line_of(result, shown) for result in results.values()), sep="\n")
        print(f"best by {objective}: {line_of(best, shown)}" if best else "no config has passed")
        if unchecked:
            print(f"the results of {len(unchecked)} configs are unchecked: {unchecked[0]}")
    return list(results.values()), env


def verified_answer(verify: object, answer: Sequence[Any] | None) -> list[object] | None:
    """Without `verify`, the answer is among the given data already."""
    if not verify:
        return None
    return [bytes_of(each).tobytes() if library_of(each) else repr(each) for each in answer or ()]


def guessed_result(config: Config, time_us: float) -> Config:
    """What a metric gets before the samples are known."""
    stand_in = {"status": "pass", "time_us": time_us, "run_s": 0, "ksweep.times": [time_us / 1000]}
    return result_of(config, stand_in)


def device_name(index: int) -> str:
    devices = query_json("devices", "--json")
    names = [each["name"] for each in devices if each["backend"] == devices[0]["backend"]]
    if index >= len(names):
        raise Error(f"there is no device {index}")
    return str(names[index])


def search_options(strategy: Any, given: Mapping[str, Any], configs: int) -> dict[str, Any]:
    if strategy not in (None, "brute_force", "random_sample", *OPTIMISERS.split()):
        raise Error(f"the strategy {getattr(strategy, '__name__', strategy)} is not supported")
    if unknown := given.keys() - {"max_fevals", "time_limit", "fraction"}:
        raise Error(f"the strategy option {unknown.pop()} is not supported")
    kinds = {None: "grid", "brute_force": "grid", "random_sample": "random"}
    options = {"strategy": kinds.get(strategy, "model"), "time": given.get("time_limit")}
    if "max_fevals" in given:
        options["trials"] = int(given["max_fevals"])
    elif strategy == "random_sample":
        options["trials"] = math.ceil(configs * given.get("fraction", USUAL_FRACTION))
    elif options["strategy"] == "model" and options["time"] is None:
        options["trials"] = USUAL_TRIALS
    return options


def objection_of(
    kernel: Kernel,
    answer: Sequence[Any] | None,
    atol: float,
    verify: Callable[..., Any],
    read: Read,
) -> str:
    """`verify` gets the arrays that have an answer, or all if there is none."""
    arguments = kernel.arguments
    results = [
        arguments.read(n, read)
        if library_of(value) and (answer is None or answer[n] is not None)
        else None
        for n, value in enumerate(arguments.values)
    ]
    keywords = {"atol": atol} if "atol" in inspect.signature(verify).parameters else {}
    return "" if verify(answer, results, **keywords) else "verify refuses its results"

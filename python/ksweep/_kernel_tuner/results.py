"""Turns ksweep's records into Kernel Tuner's results."""

import math
import sys
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from ksweep._kernel_tuner.space import Config, value_in
from ksweep._program import Error
from ksweep._results import Record, column, time_us_of

ERRORS = {
    "invalid": "InvalidConfig",
    "too_large": "InvalidConfig",
    "build_error": "CompilationFailedConfig",
}
ERROR_NAMES = ("ErrorConfig", "InvalidConfig", "CompilationFailedConfig", "RuntimeFailedConfig")
LOWER_IS_BETTER = ("time", "energy", "cost", "loss")
HIGHER_IS_BETTER = (
    "fitness",
    "GB/s",
    "TB/s",
    *(f"{size}{rate}" for size in "GT" for rate in ("FLOP/s", "FLOPS/W", "FLOP/J")),
)


def sign_of(objective: str, higher_is_better: bool | None) -> int:
    """What makes the objective one to minimise."""
    if higher_is_better is None and objective not in LOWER_IS_BETTER + HIGHER_IS_BETTER:
        raise Error(f"give objective_higher_is_better for the objective {objective}")
    return (
        -1
        if (objective in HIGHER_IS_BETTER if higher_is_better is None else higher_is_better)
        else 1
    )


def with_metrics(result: Config, metrics: Mapping[str, Any] | None) -> Config:
    result = dict(result)
    for name, metric in (metrics or {}).items():
        result[name] = value_in(metric, result)
    return result


def error_of(name: str) -> str:
    """Kernel Tuner's own helpers, if the script has imported them, want its classes."""
    kind = getattr(sys.modules.get("kernel_tuner.util"), name, None)
    return name if kind is None else kind(name)


def result_of(config: Config, record: Record) -> Config:
    """Times are in milliseconds."""
    result = dict(config)
    time_us = time_us_of(record)
    if record["status"] in ("pass", "unchecked") and time_us:
        result |= {"time": time_us / 1000, "times": record.get("ksweep.times", [])}
    else:
        result["__error__"] = ERRORS.get(record["status"], "RuntimeFailedConfig")
        result["__reason__"] = f"{record['status']}: {column(record, 'message')}"
    return result | {
        "compile_time": 0 if column(record, "cached") else 1000 * (column(record, "build_s") or 0),
        "benchmark_time": 1000 * column(record, "run_s"),
        "verification_time": 0,
        "strategy_time": 0,
        "framework_time": 0,
        "timestamp": str(datetime.now(timezone.utc)),  # noqa: UP017 (Python 3.10 has no UTC)
    }


def error_in(result: Config) -> str | None:
    return next((v for v in result.values() if isinstance(v, str) and v in ERROR_NAMES), None)


def completed(result: Config, metrics: Mapping[str, Any] | None) -> Config:
    """A failed config gets an infinite time, so that it is never the least."""
    error = error_in(result)
    if error is None:
        return with_metrics(result, metrics)
    return result | {"__error__": error_of(error), "time": math.inf}


def line_of(result: Config, names: list[str]) -> str:
    shown = [*names, "__reason__"] if "__error__" in result else names
    texts = {
        name: f"{v:.3f}" if isinstance(v, float) else str(v)
        for name, v in result.items()
        if name in shown
    }
    if "__error__" in result:
        texts.pop("time", None)
    return ", ".join(
        f"{name}={text.partition(chr(10))[0]}" + "ms" * (name == "time")
        for name, text in texts.items()
    )

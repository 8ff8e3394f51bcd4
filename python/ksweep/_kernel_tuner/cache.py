"""Reads and writes Kernel Tuner's cache files."""

import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ksweep._kernel_tuner.results import error_in
from ksweep._kernel_tuner.space import Config
from ksweep._program import Error, StrPath


def as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def parse(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    # Kernel Tuner leaves the file open when it is interrupted.
    return json.loads(text.removesuffix(",") + "}}")


class Cache:
    def __init__(self, path: StrPath, header: dict[str, Any]) -> None:
        """`header` has the keys that come before the results."""
        self.path = Path(path if str(path).lower().endswith(".json") else f"{path}.json").resolve()
        self.header = json.loads(json.dumps(header, default=as_json))
        self.results: dict[str, Config] = {}
        if not self.path.exists():
            return
        try:
            stored = parse(self.path.read_text("utf-8-sig").strip())
            self.results = {key: dict(result) for key, result in stored.pop("cache").items()}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Error(f"{self.path} is no cache file of Kernel Tuner: {error}") from error
        for key in ("device_name", "kernel_name", "problem_size", "tune_params_keys"):
            theirs, ours = stored.get(key, self.header[key]), self.header[key]
            if ours != "callable" and theirs not in (ours, [ours]) and [theirs] != ours:
                raise Error(f"{self.path} has the {key} {theirs!r}, and this call {ours!r}")
        for key, result in self.results.items():
            time = result.get("time")
            if not error_in(result) and not (isinstance(time, int | float) and math.isfinite(time)):
                raise Error(f"{self.path}: the result {key} has the time {time!r}")
        values = self.header["tune_params"]
        for name, old in stored.get("tune_params", {}).items():
            values[name] = [*old, *(value for value in values.get(name, []) if value not in old)]
        self.header |= stored | {"tune_params": values}

    def key_of(self, config: Mapping[str, Any]) -> str:
        return ",".join(str(config[name]) for name in self.header["tune_params_keys"])

    def add(self, results: Iterable[Config]) -> None:
        """Leaves out the failures that another answer or time limit may cure."""
        for result in results:
            if not result.get("__reason__", "").startswith(("wrong", "timeout")):
                self.results[self.key_of(result)] = result
        if not self.results:
            return
        # Kernel Tuner reopens the file by cutting off its last three characters.
        entries = (
            json.dumps({key: each}, default=as_json)[1:-1] for key, each in self.results.items()
        )
        text = json.dumps(self.header)[:-1] + ',\n"cache": {\n' + ",\n".join(entries) + "}\n}"
        part = self.path.with_name(self.path.name + ".part")
        part.write_text(text)
        part.replace(self.path)

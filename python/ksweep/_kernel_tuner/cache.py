"""Reads and writes Kernel Tuner's cache files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ksweep._kernel_tuner.space import Config
from ksweep._program import Error, StrPath


def as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


class Cache:
    def __init__(self, path: StrPath, header: dict[str, Any]) -> None:
        """`header` has the keys that come before the results."""
        self.path = Path(path if str(path).endswith(".json") else f"{path}.json").absolute()
        self.header = json.loads(json.dumps(header, default=as_json))
        self.results: dict[str, Config] = {}
        if not self.path.exists():
            return
        text = self.path.read_text("utf-8-sig").strip()
        try:
            # Kernel Tuner leaves the file open when it is interrupted.
            stored = json.loads(text if text.endswith("}") else text.removesuffix(",") + "}}")
            self.results = dict(stored["cache"])
        except (ValueError, KeyError, TypeError) as error:
            raise Error(f"{self.path} is no cache file of Kernel Tuner: {error}") from error
        for key in ("device_name", "kernel_name", "problem_size", "tune_params_keys"):
            theirs, ours = stored.get(key, self.header[key]), self.header[key]
            if theirs not in (ours, [ours]) and [theirs] != ours:
                raise Error(f"{self.path} has the {key} {theirs}, and this call {ours}")

    def key_of(self, config: Mapping[str, Any]) -> str:
        return ",".join(str(config[name]) for name in self.header["tune_params_keys"])

    def write(self) -> None:
        """Kernel Tuner reopens the file by cutting off its last three characters."""
        entries = (
            json.dumps(
                {key: {n: v for n, v in result.items() if v != float("inf")}}, default=as_json
            )[1:-1]
            for key, result in self.results.items()
        )
        part = self.path.with_name(self.path.name + ".part")
        part.write_text(
            json.dumps(self.header)[:-1] + ',\n"cache": {\n' + ",\n".join(entries) + "}\n}"
        )
        part.replace(self.path)

"""Writes a manifest that is given as a dict, with the files of the functions that it holds."""

import json
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ksweep._program import Error
from ksweep._sources import Sources

# The manifest lies in a temporary folder, so these count from the current one.
PATH_KEYS = ("source", "include_dirs", "file", "python", "callable", "triton")


def write_manifest(
    manifest: Mapping[str, Any], folder: Path, files: Mapping[str, str] = {}
) -> Path:
    """`files` are further ones, by the names that the manifest has for them."""
    sources = Sources()

    def resolved(value: Any, key: str) -> Any:
        if callable(value):
            if key in ("launch", "reference"):
                return {"callable": sources.entry(value)}
            if key not in PATH_KEYS:
                raise Error(f"the manifest's '{key}' cannot be a function")
            return sources.entry(value)
        if isinstance(value, Mapping):
            # These tables have the user's names for keys.
            own = key in ("problem", "tune", "default", "derived", "metrics", "macros", "constants")
            return {name: resolved(item, "" if own else name) for name, item in value.items()}
        if isinstance(value, str | os.PathLike):
            text = os.fspath(value)
            return (
                os.path.abspath(text)
                if key in PATH_KEYS and text.partition(":")[0] not in files
                else text
            )
        return [resolved(item, key) for item in value] if isinstance(value, Iterable) else value

    lines, tables = [], []
    for key, value in resolved(manifest, "").items():
        if isinstance(value, dict):
            tables += [f"\n[{toml_key(key)}]", *map(toml_line, value.items())]
        elif key in ("launch", "reference") and all(isinstance(item, dict) for item in value):
            for item in value:
                tables += [f"\n[[{key}]]", *map(toml_line, item.items())]
        else:
            lines.append(toml_line((key, value)))
    text = "\n".join([*lines, *tables, ""])
    for name, content in {**files, **sources.files, "kernel.toml": text}.items():
        (folder / name).write_text(content, encoding="utf-8")
    return folder / "kernel.toml"


def toml_line(item: tuple[str, object]) -> str:
    return f"{toml_key(item[0])} = {toml_value(item[1])}"


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml_value(key)


def toml_value(value: object) -> str:
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, dict):
        return "{ " + ", ".join(map(toml_line, value.items())) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    raise Error(f"a manifest cannot hold {value!r}")


def family_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name[:100], flags=re.ASCII)

"""Gives each config the source, macros and options that Kernel Tuner would give it."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ksweep._kernel_tuner.space import Config, Geometry, with_values
from ksweep._program import Error

VARIANT = "KSWEEP_VARIANT"
# Kernels are optimised C++20, for the device at hand.
SET_BY_KSWEEP = re.compile(r"--?(std=|arch=|gpu-architecture=|offload-arch=|O\d?$)")
TAKE_VALUES: tuple[str, ...] = (
    "-I",
    "-D",
    "-U",
    "-std",
    "--std",
    "-arch",
    "--gpu-architecture",
    "--include-path",
)
TAKE_VALUES += ("-Xptxas", "-Xcompiler", "--ptxas-options")


def is_file_name(source: object) -> bool:
    return isinstance(source, os.PathLike) or (
        isinstance(source, str) and not re.search(r"[(;{\n]", source)
    )


def split_options(given: Sequence[str]) -> tuple[list[str], list[str]]:
    """The folders of headers, and the other options."""
    joined: list[str] = []
    for word in (word for option in given for word in shlex.split(option, posix=False)):
        if joined and joined[-1] in TAKE_VALUES:
            joined[-1] += ("=" if len(joined[-1]) > 2 else "") + word
        else:
            joined.append(word)
    folders, options = [], []
    for option in joined:
        if folder := re.fullmatch(r"(?:-I|--include-path=)(.*)", option):
            folders.append(folder[1].strip("\"'"))
        elif not SET_BY_KSWEEP.match(option):
            options.append(option)
    return [folder for folder in folders if os.path.isdir(folder)], options


class Source:
    """One file for all configs. Where their texts differ, a macro chooses among them."""

    def __init__(self, given: Any, defines: Mapping[str, Any] | None, geometry: Geometry) -> None:
        if isinstance(given, list):
            if len(given) != 1:
                raise Error("a kernel_source of several files is not supported; use #include")
            given = given[0]
        self.name, self.folders = "kernel.cu", [os.curdir]
        if is_file_name(given):
            self.name = re.sub(r"[^\w.-]", "_", Path(given).name)
            self.folders.insert(0, os.path.dirname(os.path.abspath(given)))
            try:
                given = Path(given).read_text("utf-8-sig", errors="replace")
            except OSError as error:
                raise Error(f"kernel_source: {error}") from error
        self.given, self.defines, self.geometry = given, defines, geometry
        self.variants: dict[str, int] = {}

    def macros(self, config: Config) -> dict[str, Any]:
        text = self.given(dict(config)) if callable(self.given) else self.given
        if self.defines is None:
            macros = dict(zip(self.geometry.names, self.geometry.block(config), strict=True))
            # These differ between problems, which could then share no build.
            if callable(self.given) or re.search(r'grid_size_|#\s*include\s*"', text):
                macros |= zip(
                    (f"grid_size_{axis}" for axis in "xyz"), self.geometry.grid(config), strict=True
                )
            macros |= config | {"kernel_tuner": 1}
        else:
            macros = {name: define(value, config) for name, value in self.defines.items()}
        constants = ""
        for name in [name for name in macros if "loop_unroll_factor" in name]:
            # `#pragma unroll` takes no macro in CUDA, and no 0.
            if str(factor := macros.pop(name)) == "0":
                text = re.sub(rf"#\s*pragma\s+unroll\s+{name}\b", "", text)
            else:
                constants += f"constexpr int {name} = {factor};\n"
        # The keyword is gone since C++17, and these kernels are often older.
        if re.search(r"\bregister\s+\w", re.sub(r"//.*|/\*(?s:.*?)\*/", "", text)):
            constants += "#define register\n"
        variant = constants + "#line 1\n" + text if constants else text
        return macros | {VARIANT: self.variants.setdefault(variant, len(self.variants))}

    def text(self) -> str:
        if len(self.variants) == 1:
            return next(iter(self.variants))
        return "".join(
            f"#if {VARIANT} == {n}\n#line 1\n{text}\n#endif\n" for text, n in self.variants.items()
        )


def define(value: Any, config: Config) -> Any:
    value = (
        value(config)
        if callable(value)
        else with_values(value, config)
        if isinstance(value, str)
        else value
    )
    return value.replace("\n", " ") if isinstance(value, str) else value

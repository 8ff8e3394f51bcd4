"""Calls a user's reference function on the buffers that `python_launcher.cpp` describes."""

import mmap
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from ksweep_scripts import BadManifest, StoredModules, call_by_names, function_in, users_traceback

# The bits of the fraction and the bias of the exponent, in AMD's forms of fp8.
FNUZ = {"f8e4m3fnuz": (3, 8), "f8e5m2fnuz": (2, 16)}
# The types that NumPy lacks reach the function as float32.
STORED_AS = {"bf16": "u2", "bool": "?", **dict.fromkeys(["f8e4m3", "f8e5m2", *FNUZ], "u1")}
PARSERS: dict[str, Callable[[str], object]] = {
    "bool": "true".__eq__,
    "int": int,
    "float": float,
    "str": str,
}


def decode(bits: Any, kind: str) -> Any:
    if kind == "bf16":
        return (bits.astype("u4") << 16).view("f4")
    if kind == "f8e5m2":
        return (bits.astype("u2") << 8).view("f2").astype("f4")
    if kind == "f8e4m3":
        wide = bits.astype("u2")
        values = 256 * ((wide & 0x80) << 8 | (wide & 0x7F) << 7).view("f2").astype("f4")
        return np.where(wide & 0x7F == 0x7F, np.float32("nan"), values)
    if kind in FNUZ:
        digits, bias = FNUZ[kind]
        field, fraction = np.divmod(bits.astype("i4") & 0x7F, 1 << digits)
        units = fraction + (field > 0) * (1 << digits)
        sizes = np.ldexp(units.astype("f4"), np.maximum(field, 1) - bias - digits)
        return np.where(bits == 0x80, np.float32("nan"), np.where(bits > 0x80, -sizes, sizes))
    return bits.copy()


def encode(values: Any, kind: str, stored: Any) -> Any:
    """Rounds to the nearest number of the type, and to an even one in a tie."""
    if kind not in STORED_AS or kind == "bool":
        return values.astype(stored)
    sign = 1 << (8 * stored.itemsize - 1)
    sizes = decode(np.arange(sign, dtype=stored), kind).astype("f8")
    finite = sizes[np.isfinite(sizes)]
    wanted = np.abs(values.astype("f8"))
    middles = (finite[:-1] + finite[1:]) / 2
    below, above = (np.searchsorted(middles, wanted, side) for side in ("left", "right"))
    bits = np.where(below % 2 == 0, below, above)
    bits = np.where(np.isinf(wanted) & np.isinf(sizes).any(), len(finite), bits)
    if kind in FNUZ:
        signed = bits + sign * (np.signbit(values) & (bits > 0))
        return np.where(np.isnan(wanted), sign, signed).astype(stored)
    bits = np.where(np.isnan(wanted), sign - 1, bits)
    return (bits + sign * np.signbit(values)).astype(stored)


class Buffer:
    def __init__(self, memory: mmap.mmap, offset: int, description: str) -> None:
        size, self.use, self.kind, field, *axes = description.split(" ")
        self.size = int(size)
        stored = np.dtype(STORED_AS.get(self.kind) or f"{self.kind[0]}{int(self.kind[1:]) // 8}")
        shape, strides = ([int(number) for number in text.split(",")] for text in axes)
        strides = [stride * stored.itemsize for stride in strides]
        if field == "complex":
            stored, shape, strides = np.dtype(f"c{2 * stored.itemsize}"), shape[:-1], strides[:-1]
        self.elements = np.ndarray(shape, stored, memory, offset, strides)

    def store(self, name: str, answer: object) -> None:
        values = np.asarray(answer)
        shape = self.elements.shape
        # A buffer with a `size`, or a flat array, says nothing about axes.
        flat = len(shape) < 2 or values.ndim < 2
        if values.size != self.elements.size or not (
            flat or values.squeeze().shape == self.elements.squeeze().shape
        ):
            sys.exit(f"it returns the shape {values.shape} for {name}, which needs {shape}")
        is_real = self.kind[0] in "fb" and self.kind != "bool"
        allowed = "biuf" + ("c" if self.elements.dtype.kind == "c" else "")
        if values.dtype.kind not in allowed:
            sys.exit(f"it returns {values.dtype} for {name}, which holds {self.kind}")
        with np.errstate(all="ignore"):
            encoded = encode(values, self.kind, self.elements.dtype)
        if not is_real and not np.array_equal(encoded, values):
            sys.exit(f"it returns values for {name} that are not of the type {self.kind}")
        self.elements[...] = encoded.reshape(shape)


def main(path: str, function_name: str, *items: str) -> None:
    with open(path, "r+b") as file:
        memory = mmap.mmap(file.fileno(), 0)
    scripts = []
    buffers: dict[str, Buffer] = {}
    known: dict[str, Any] = {}
    offset = 0
    for start in range(0, len(items), 3):
        kind, name, description = items[start : start + 3]
        if kind == "buffer":
            buffer = buffers[name] = Buffer(memory, offset, description)
            known[name] = lambda buffer=buffer: decode(buffer.elements, buffer.kind)
            offset += buffer.size
        elif kind == "script":
            text = memory[offset : (offset := offset + int(description))].decode(errors="replace")
            scripts.append((name, text))
        else:
            parser, _, text = description.partition(" ")
            value = PARSERS[parser](text) if kind == "value" else None
            known[name] = lambda value=value: value
    answers = call_by_names(function_in(StoredModules().load(scripts), function_name), known)
    outputs = {name: buffer for name, buffer in buffers.items() if buffer.use != "input"}
    if not isinstance(answers, dict):
        sys.exit(f"it must return a dict of outputs, such as {{{next(iter(outputs))!r}: ...}}")
    for name in answers.keys() - outputs.keys():
        if name not in known or name in buffers:
            sys.exit(f"it returns {name!r}, but the outputs are {', '.join(outputs)}")
    for name, buffer in outputs.items():
        if name in answers:
            buffer.store(name, answers[name])
        elif buffer.use == "output":
            sys.exit(f"it returns no value for the output {name}")
    # The status alone would not show that the function has ended the process.
    with open(path, "ab") as end:
        end.write(b"!")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except BadManifest as error:
        sys.exit(str(error))
    except Exception as error:
        sys.exit(users_traceback(error))

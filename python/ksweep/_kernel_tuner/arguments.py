"""Turns a kernel's arguments and answers into a manifest's buffers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy

from ksweep._arrays import bytes_like, bytes_of, from_bytes, library_of, type_of
from ksweep._caller import Read
from ksweep._program import Error

# Kernel Tuner compares with NumPy's allclose, which has this besides atol.
RELATIVE_TOLERANCE = 1e-5


def scalar(value: Any) -> Any:
    kind = type_of(value)
    if (
        kind
        and value.dtype.kind != "c"
        and numpy.isfinite(value)
        and (kind != "u64" or value < 2**63)
    ):
        return f"{kind}({value.item()!r})"
    return {"struct": [f"u8({byte})" for byte in value.tobytes()]}


class Arguments:
    def __init__(self, values: Sequence[Any], constants: Mapping[str, Any]) -> None:
        self.values = values
        self.passed: list[Any] = []
        self.buffers: dict[str, dict[str, Any]] = {}
        self.given: dict[str, Any] = {}
        for position, value in enumerate(values):
            if library_of(value):
                # Kernel Tuner copies a NumPy array for each argument, but no other array.
                same = (
                    n
                    for n, other in enumerate(values)
                    if other is value and library_of(value) != "numpy"
                )
                self.passed.append(self._add(f"argument{next(same, position)}", value, "mutable"))
            elif isinstance(value, numpy.generic):
                self.passed.append(scalar(value))
            else:
                raise Error(
                    f"argument {position} is a {type(value).__name__}, which is not supported; "
                    "pass an array, or a NumPy scalar such as numpy.int32(n)"
                )
        if not self.buffers:
            raise Error("the kernel has no array among its arguments, so it cannot give a result")
        for symbol, value in constants.items():
            array = value if library_of(value) else numpy.asarray(value)
            self.buffers[self._add(f"constant_{symbol}", array, "in")]["symbol"] = symbol

    def _add(self, name: str, array: Any, role: str) -> str:
        kind = type_of(array)
        if kind is None and library_of(array) == "torch":
            raise Error(f"tensors of {array.dtype} are not supported")
        if kind is None and (array.dtype.hasobject or not array.dtype.isnative):
            raise Error(f"arrays of {array.dtype} are not supported")
        self.given[name] = bytes_of(array)
        size = int(numpy.prod(array.shape)) if kind else self.given[name].nbytes
        self.buffers[name] = {
            "type": kind or "u8",
            "role": role,
            "size": size,
            "init": {"given": name},
        }
        return name

    def expect(self, answer: Sequence[Any], atol: float) -> None:
        for position, expected in enumerate(answer):
            value, name = self.values[position], self.passed[position]
            if expected is None or not library_of(value):
                continue
            if type_of(value) is None:
                raise Error(
                    f"argument {position} holds structs, whose answer needs a verify function"
                )
            size, wanted = int(numpy.prod(numpy.shape(expected))), self.buffers[name]["size"]
            if size != wanted:
                raise Error(f"answer {position} has {size} elements, and its argument {wanted}")
            self.given[f"{name} expected"] = bytes_like(expected, value)
            self.buffers[name] |= {
                "role": "inout",
                "expected": {"given": f"{name} expected"},
                "tolerance": {"absolute": atol, "relative": RELATIVE_TOLERANCE},
            }

    def read(self, position: int, read: Read) -> Any:
        """What an array argument holds after an execution."""
        data = numpy.empty_like(self.given[self.passed[position]])
        read(self.passed[position], data)
        return from_bytes(data, self.values[position])

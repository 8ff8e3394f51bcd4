"""Shows the executor's buffers to Python code as arrays, without a copy."""

import ctypes
import sys
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any

from ksweep_launches import DTYPE_NAMES, Json

VIEWS_KEPT = 1024


@dataclass
class DeviceArray:
    """For any library that reads the CUDA array interface."""

    __cuda_array_interface__: Json

    def data_ptr(self) -> int:
        return int(self.__cuda_array_interface__["data"][0])


def library_of(scripts: list[list[str]], on_host: bool) -> str:
    """Code gets the arrays of the library that it imports."""
    for name in ("torch",) if on_host else ("torch", "cupy"):
        if any(f"import {name}" in text or f"from {name}" in text for _, text in scripts):
            return name
    return "numpy" if on_host else "interface"


def use_stream(stream: int) -> None:
    """Makes the executor's stream the current one of every library that is in use."""
    if torch := sys.modules.get("torch"):
        torch.cuda.set_stream(torch.cuda.ExternalStream(stream))
    if cupy := sys.modules.get("cupy"):
        cupy.cuda.ExternalStream(stream).use()


def view_of(buffer: Json, library: str, on_host: bool) -> Any:
    """None for an absent buffer."""
    if not buffer["address"]:
        return None
    name, shape, strides = DTYPE_NAMES[buffer["type"]], buffer["shape"], buffer["strides"]
    if buffer["complex"]:
        name = {"float32": "complex64", "float64": "complex128"}[name]
        shape, strides = shape[:-1], [stride // 2 for stride in strides[:-1]]
    memory = (buffer["address"], buffer["bytes"], on_host)
    return _view(library, *memory, name, tuple(shape), tuple(strides))


@lru_cache(VIEWS_KEPT)
def _view(
    library: str,
    address: int,
    size: int,
    on_host: bool,
    name: str,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
) -> Any:
    # Even an empty buffer has memory, since its guard band follows it.
    size = max(size, 16)
    interface = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 2}
    raw: Any = (ctypes.c_char * size).from_address(address) if on_host else DeviceArray(interface)
    if library == "torch":
        torch = import_module("torch")
        flat = (
            torch.frombuffer(raw, dtype=torch.uint8)
            if on_host
            else torch.as_tensor(raw, device="cuda")
        )
        return flat.view(getattr(torch, name)).as_strided(shape, strides)
    numpy = import_module("numpy")
    # NumPy lacks these types, so their bits are shown.
    dtype = numpy.dtype("u1" if name.startswith("float8") else "u2" if name == "bfloat16" else name)
    steps = tuple(stride * dtype.itemsize for stride in strides)
    if on_host:
        return numpy.ndarray(shape, dtype, raw, 0, steps)
    array = DeviceArray(interface | {"shape": shape, "typestr": dtype.str, "strides": steps})
    return import_module("cupy").asarray(array) if library == "cupy" else array

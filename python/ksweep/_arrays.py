"""Takes arrays of NumPy, CuPy and PyTorch alike, without importing the last two."""

import sys
from typing import Any

import numpy

# ksweep's types, by the names that those libraries share.
TYPES = {
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "float8_e4m3fnuz": "f8e4m3fnuz",
    "float8_e5m2fnuz": "f8e5m2fnuz",
    "complex64": "c64",
    "complex128": "c128",
    "bool": "bool",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
}


def library_of(value: object) -> str | None:
    """None for anything but an array."""
    for name, kind in (("numpy", "ndarray"), ("cupy", "ndarray"), ("torch", "Tensor")):
        if isinstance(value, getattr(sys.modules.get(name), kind, ())):
            return name
    return None


def type_of(array: Any) -> str | None:
    """None for a type that ksweep lacks, such as a struct."""
    return TYPES.get(str(array.dtype).removeprefix("torch."))


def bytes_of(array: Any) -> Any:
    """A NumPy array of the bytes, in the order of the array's memory and without its gaps."""
    if library_of(array) == "torch":
        tensor = array.detach().cpu()
        axes = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
        return (
            tensor.permute(axes).reshape(-1).contiguous().view(sys.modules["torch"].uint8).numpy()
        )
    host = array.get(order="A") if library_of(array) == "cupy" else array
    return numpy.ascontiguousarray(host.ravel(order="K")).view("u1")


def from_bytes(data: Any, like: Any) -> Any:
    """The reverse of `bytes_of`. As in Kernel Tuner, a CuPy array gives one, on the GPU."""
    if library_of(like) == "torch":
        torch = sys.modules["torch"]
        axes = sorted(range(like.dim()), key=like.stride, reverse=True)
        laid_out = (
            torch.from_numpy(data).view(like.dtype).reshape([like.shape[axis] for axis in axes])
        )
        return laid_out.permute([axes.index(axis) for axis in range(like.dim())])
    axes = sorted(range(like.ndim), key=lambda axis: abs(like.strides[axis]), reverse=True)
    array = data.view(like.dtype).reshape([like.shape[axis] for axis in axes])
    array = array.transpose([axes.index(axis) for axis in range(like.ndim)])
    return sys.modules["cupy"].asarray(array) if library_of(like) == "cupy" else array


def bytes_like(values: Any, like: Any) -> Any:
    """The bytes that an array with the type and layout of `like` has when it holds these values."""
    if library_of(values) == "cupy":
        values = values.get()
    if library_of(like) == "torch":
        torch = sys.modules["torch"]
        laid_out = torch.empty_like(like, device="cpu")
        return bytes_of(laid_out.copy_(torch.as_tensor(values).detach().reshape(like.shape)))
    if library_of(values) == "torch":
        values = values.detach().cpu().numpy()
    axes = sorted(range(like.ndim), key=lambda axis: abs(like.strides[axis]), reverse=True)
    laid_out = numpy.ascontiguousarray(
        numpy.reshape(values, like.shape).transpose(axes), like.dtype
    )
    return bytes_of(laid_out)

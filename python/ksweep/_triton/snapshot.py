"""Copies a call's tensors to the host, with their strides, alignment and aliasing."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from ksweep._arrays import TYPES
from ksweep._program import Error

ALIGNMENT = 16


def is_descriptor(value: object) -> bool:
    return type(value).__name__ == "TensorDescriptor"


def tensor_in(value: Any) -> Any:
    """The tensor that an argument points into, or None."""
    if is_descriptor(value):
        return tensor_in(value.base)
    if type(value).__name__ == "TensorWrapper":
        # `triton.reinterpret` may give one of Triton's types.
        name = str(value.dtype).rpartition(".")[2]
        known = {
            "fp8e4nv": "float8_e4m3fn",
            "fp8e5": "float8_e5m2",
            "fp8e4b8": "float8_e4m3fnuz",
            "fp8e5b16": "float8_e5m2fnuz",
            "bf16": "bfloat16",
        }
        dtype = getattr(torch, known.get(name, name.replace("fp", "float")), None)
        if dtype is None:
            raise Error(f"tensors of {name} are not supported")
        return value.base.view(dtype)
    return value.detach() if isinstance(value, torch.Tensor) else None


def span_of(tensor: Any) -> int:
    """The elements from the first to the last."""
    last = sum(
        (size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return last + 1 if tensor.numel() else 0


@dataclass
class Buffer:
    """The memory of one tensor, or of several that overlap."""

    flat: Any
    offsets: dict[str, int]
    """Where each argument starts, in elements."""

    @property
    def name(self) -> str:
        return next(iter(self.offsets))

    @property
    def type(self) -> str:
        return TYPES[str(self.flat.dtype).removeprefix("torch.")]

    def zero_nans(self) -> None:
        """Memory that was never written may hold NaNs, and no result with one can be compared."""
        if self.flat.is_floating_point() and (nans := self.flat.isnan()).any():
            bits = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
            self.flat.view(bits[self.flat.element_size()])[nans] = 0


class Snapshot:
    def __init__(self, arguments: Mapping[str, Any], written: set[str]) -> None:
        self.arguments = arguments
        self.tensors = {
            n: t for n, value in arguments.items() if (t := tensor_in(value)) is not None
        }
        self.buffers = [self._copy(names) for names in self._overlapping(written)]

    def _overlapping(self, written: set[str]) -> list[list[str]]:
        groups: list[list[str]] = []
        end = 0
        for name, tensor in sorted(self.tensors.items(), key=lambda item: item[1].data_ptr()):
            if str(tensor.dtype).removeprefix("torch.") not in TYPES or tensor.is_complex():
                raise Error(f"{name} holds {tensor.dtype}, which is not supported")
            if tensor.data_ptr() >= end:
                groups.append([])
            groups[-1].append(name)
            end = max(end, tensor.data_ptr() + span_of(tensor) * tensor.element_size())
        found = []
        for group in groups:
            dtypes = dict.fromkeys(self.tensors[name].dtype for name in group)
            if len(dtypes) > 1 and written.intersection(group):
                raise Error(f"{' and '.join(group)} overlap, have different types, and are written")
            found += [
                [n for n in self.tensors if n in group and self.tensors[n].dtype == d]
                for d in dtypes
            ]
        return sorted(found, key=lambda names: list(self.tensors).index(names[0]))

    def _copy(self, names: list[str]) -> Buffer:
        tensors = [self.tensors[name] for name in names]
        # A tensor keeps its address's remainder, on which Triton specialises.
        start = min(tensor.data_ptr() for tensor in tensors) // ALIGNMENT * ALIGNMENT
        offsets = [(tensor.data_ptr() - start) // tensor.element_size() for tensor in tensors]
        size = max(offset + span_of(t) for offset, t in zip(offsets, tensors, strict=True))
        flat = torch.empty(size, dtype=tensors[0].dtype, device="cpu")
        flat[: min(offsets)].view(torch.uint8).zero_()
        for offset, tensor in zip(offsets, tensors, strict=True):
            flat[offset : offset + span_of(tensor)] = tensor.as_strided((span_of(tensor),), (1,))
        return Buffer(flat, dict(zip(names, offsets, strict=True)))

    def views(self, flats: list[Any]) -> dict[str, Any]:
        """The tensors again, over these copies of the buffers."""
        return {
            name: flat.as_strided(self.tensors[name].shape, self.tensors[name].stride(), offset)
            for buffer, flat in zip(self.buffers, flats, strict=True)
            for name, offset in buffer.offsets.items()
        }

    def on_host(self) -> dict[str, Any]:
        """The arguments with the copies in place of the application's tensors."""
        replaced = self.views([buffer.flat for buffer in self.buffers])
        for name, value in self.arguments.items():
            if is_descriptor(value):
                descriptor = copy.copy(value)
                descriptor.base, descriptor.block_shape = replaced[name], list(value.block_shape)
                replaced[name] = descriptor
        return {**self.arguments, **replaced}

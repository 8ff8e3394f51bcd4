"""A compiler child's messages, as `wire.hpp`, `channel.cpp` and `child_messages.hpp` have them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from io import BufferedIOBase


def send(channel: BufferedIOBase, payload: bytes) -> None:
    channel.write(struct.pack("=Q", len(payload)) + payload)
    channel.flush()


def receive(channel: BufferedIOBase) -> bytes | None:
    """Gives None if the worker has gone."""
    head = channel.read(8)
    return channel.read(*struct.unpack("=Q", head)) if len(head) == 8 else None


def count(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + count(value >> 7)


def signed(value: int) -> bytes:
    return count(~(value << 1) if value < 0 else value << 1)


def text(value: str | bytes) -> bytes:
    data = value.encode(errors="replace") if isinstance(value, str) else value
    return count(len(data)) + data


def first_texts(payload: bytes, wanted: int) -> list[str]:
    texts, at = [], 0
    for _ in range(wanted):
        size, shift, more = 0, 0, True
        while more:
            size, shift, more = size | (payload[at] & 0x7F) << shift, shift + 7, payload[at] > 0x7F
            at += 1
        texts.append(payload[at : (at := at + size)].decode())
    return texts


@dataclass
class Binary:
    """One kernel, whose registers and spills are not known."""

    status: int
    message: str
    code: bytes = b""
    name: str = ""
    symbol: str = ""
    parameter_bytes: Sequence[int] = ()
    launch_facts: str = ""

    def encode(self, build_s: float) -> bytes:
        sizes = count(len(self.parameter_bytes)) + b"".join(map(signed, self.parameter_bytes))
        resources, parameter_types = 2 * signed(-1) + signed(0), count(0)
        kernel = text(self.name) + text(self.symbol) + sizes + resources + parameter_types
        headers, host_functions = count(0), count(0)
        parts = [count(self.status), text(self.message), text(self.code), count(1), kernel]
        parts += [struct.pack("=d", build_s), headers, host_functions, text(self.launch_facts)]
        return b"".join(parts)

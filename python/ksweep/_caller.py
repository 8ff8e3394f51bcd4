"""Answers an executor that needs this program's data or judgement; `caller.cpp` is its side.

Each connection has one request, and all messages are lines of JSON.

- `{"give": NAME, "bytes": N}` is answered by those bytes.
- `{"judge": PARAMETERS, "time_us": T}` is answered by any number of `{"read": BUFFER}`, each of
  which gets the buffer's bytes, and then by `{"objection": TEXT, "score": NUMBER}`.
"""

import json
import os
import socket
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ksweep._program import Error

Read = Callable[[str, Any], None]
"""Fills a contiguous NumPy array with what a buffer holds after one execution."""


@dataclass
class Judgement:
    objection: str = ""
    score: float | None = None


@dataclass
class Caller:
    given: Mapping[str, Any] = field(default_factory=dict)
    """Contiguous NumPy arrays of one axis, by the names that the manifest has under `given`."""
    judge: Callable[[dict[str, Any], float, Read], Judgement] | None = None

    def answer(self, connection: socket.socket) -> None:
        # Any user of the machine can connect to an abstract socket.
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        if struct.unpack("3i", peer)[1] != os.geteuid():
            return
        with connection.makefile("rb") as incoming:

            def send(message: object) -> None:
                connection.sendall(json.dumps(message).encode() + b"\n")

            def read(buffer: str, array: Any) -> None:
                send({"read": buffer})
                if incoming.readinto(array.view("u1")) != array.nbytes:
                    raise ExecutorGone

            try:
                request = json.loads(incoming.readline() or b"{}")
                if "give" in request:
                    connection.sendall(self.bytes_of(request["give"], request["bytes"]))
                elif "judge" in request:
                    if self.judge is None:
                        raise Error("the manifest has ask_caller, which this call cannot answer")
                    send(vars(self.judge(request["judge"], request["time_us"], read)))
            except (ExecutorGone, BrokenPipeError, ConnectionResetError):
                pass  # Its worker records why.

    def bytes_of(self, name: str, size: int) -> Any:
        array = self.given.get(name)
        if array is None or array.nbytes != size:
            raise Error(
                f"the manifest wants {size} bytes of given data '{name}', which this call lacks"
            )
        return array.view("u1")


class ExecutorGone(Exception):
    pass

"""Hosts a back end's executor, so that it can call Python code that enqueues work on the device.

Usage: host_executor.py LIBRARY MODULE,... ARCH. The requests come from `hosted_launcher.cpp`.
"""

import contextlib
import ctypes
import json
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import PurePath
from typing import Any

from ksweep_launches import Json, triton_arguments, triton_kernel
from ksweep_scripts import BadManifest, StoredModules, call_by_names, function_in, users_traceback
from ksweep_views import library_of, use_stream, view_of

TRACEBACK_KEPT, LINE_KEPT = 8000, 300
# Triton raises these for a config that the device or the kernel rules out.
RULED_OUT = ("OutOfResources", "CompileTimeAssertionFailure")


class Host:
    def __init__(self) -> None:
        self.modules = StoredModules()
        self.returned: list[tuple[Any, Any]] = []
        """The last callable's results, each after the output that it is for."""
        self.answer = ctypes.create_string_buffer(b"")

    def load(self, request: Json) -> None:
        self.modules.load(request["scripts"])

    def call(self, request: Json) -> None:
        function = function_in(self.modules.load(request["scripts"]), request["entry"])
        on_host = request["on_host"]
        library = library_of(request["scripts"], on_host)
        if not on_host:
            use_stream(request["stream"])
        views = {view["name"]: view_of(view, library, on_host) for view in request["views"]}
        values = {"stream": request["stream"], **request["keywords"], **views}
        known: dict[str, Callable[[], object]] = {name: constant(v) for name, v in values.items()}
        results = call_by_names(function, known)
        outputs = [view["name"] for view in request["views"] if view["output"]]
        self.returned = [
            (views[name], result) for name, result in by_name(results, outputs).items()
        ]
        if not request["timed"]:
            self.store(request)

    def store(self, _: Json) -> None:
        for output, result in self.returned:
            if result is output:
                continue
            if tuple(result.shape) != tuple(output.shape):
                result = result.reshape(output.shape)
            output[...] = result
        self.returned = []

    def interpret(self, request: Json) -> None:
        def pointer(argument: Json) -> Any:
            buffer = request["views"][argument["buffer"]]
            raw = {"type": "u8", "complex": False, "shape": [buffer["bytes"]], "strides": [1]}
            one = view_of(buffer | {"complex": False, "shape": [1], "strides": [1]}, "torch", True)
            return view_of(buffer | raw, "torch", True)[argument["offset"] :].view(one.dtype)

        module = self.modules.load(request["scripts"])
        values, _ = triton_arguments(module, request, pointer)
        triton_kernel(module, request["entry"])[tuple(request["grid"])](**values)

    def handle(self, text: bytes) -> int:
        request = json.loads(text)
        actions = {
            "load": self.load,
            "callable": self.call,
            "store": self.store,
            "triton": self.interpret,
        }
        answer = {"status": "done"}
        try:
            actions[request["action"]](request)
        except BadManifest as error:
            answer = {"status": "unusable", "message": str(error)}
        except BaseException as error:
            status = "invalid" if type(error).__name__ in RULED_OUT else "failed"
            # A summary shows only a message's first lines.
            cause = f"{type(error).__name__}: {error}".partition("\n")[0][:LINE_KEPT]
            message = f"{cause}\n{users_traceback(error)[-TRACEBACK_KEPT:]}"
            message = message.encode(errors="replace").decode()
            answer = {
                "status": "unusable" if request["action"] == "load" else status,
                "message": message,
            }
            # If the device has faulted too, the trial's message has only what was printed.
            print(message, file=sys.stderr)
        self.answer = ctypes.create_string_buffer(json.dumps(answer).encode())
        return ctypes.addressof(self.answer)


def constant(value: object) -> Callable[[], object]:
    return lambda: value


def by_name(results: Any, outputs: list[str]) -> dict[str, Any]:
    """A function may write its outputs, or return one array, all in their order, or a dict."""
    if isinstance(results, dict):
        if unknown := results.keys() - set(outputs):
            raise BadManifest(
                f"it returns {unknown.pop()!r}, but the outputs are {', '.join(outputs)}"
            )
        return results
    arrays = list(results) if isinstance(results, tuple | list) else [results]
    if not all(hasattr(array, "shape") for array in arrays):
        return {}
    if len(arrays) != len(outputs):
        raise BadManifest(f"it returns {len(arrays)} arrays for the outputs {', '.join(outputs)}")
    return dict(zip(outputs, arrays, strict=True))


def main(library: str, imports: str, arch: str) -> int:
    # The executor takes this over, but the imports may take long.
    ctypes.CDLL(None).prctl(1, signal.SIGKILL)
    if PurePath(library).name.startswith("ksweep-host-"):
        os.environ["TRITON_INTERPRET"] = "1"
    for name in filter(None, imports.split(",")):
        # The family's own import reports a failure.
        with contextlib.suppress(Exception):
            import_module(name)
    callback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(Host().handle)
    return int(ctypes.CDLL(library).ksweep_serve_trials(arch.encode(), callback))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

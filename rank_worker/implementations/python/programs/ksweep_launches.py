"""Reads a launch as `launch_json.cpp` describes it."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from ksweep_scripts import BadManifest

Json = dict[str, Any]

# NumPy, CuPy, PyTorch and Triton agree on the names that they have.
DTYPE_NAMES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def triton_kernel(module: ModuleType, entry: str) -> Any:
    """The function under `@triton.jit`, without any autotuner or heuristics around it."""
    kernel = getattr(module, entry, None)
    if not hasattr(kernel, "arg_names"):
        raise BadManifest(f"{module.__file__} has no Triton kernel {entry}")
    while hasattr(getattr(kernel, "fn", None), "arg_names"):
        kernel = getattr(kernel, "fn", None)
    return kernel


def triton_arguments(
    module: ModuleType, launch: Json, pointer: Callable[[Json], object]
) -> tuple[dict[str, Any], list[str]]:
    """The kernel's arguments and options by name, and the names that the `args` have gone to."""
    import triton
    from triton.tools.tensor_descriptor import TensorDescriptor

    def value_of(argument: Any) -> object:
        if not isinstance(argument, dict):
            return argument
        if "box" not in argument:
            return pointer(argument)
        # A request to compile has no sizes, since the code does not depend on them.
        box = argument["box"]
        strides = argument.get("strides", [16] * (len(box) - 1) + [1])
        return TensorDescriptor(pointer(argument), argument.get("shape", box), strides, box)

    scope = {"triton": triton, "tl": triton.language, **vars(module)}
    named = {
        name: eval(value, scope) if isinstance(value, str) else value
        for name, value in launch["keywords"].items()
    }
    parameters = triton_kernel(module, launch["entry"]).arg_names
    # An option that is None keeps its default.
    named = {name: v for name, v in named.items() if v is not None or name in parameters}
    free = [name for name in parameters if name not in named]
    given = launch["arguments"]
    if len(given) > len(free):
        raise BadManifest(
            f"{launch['entry']} takes {', '.join(free)} besides its constants, "
            f"but the manifest passes {len(given)} arguments"
        )
    return named | dict(zip(free, map(value_of, given), strict=False)), free[: len(given)]

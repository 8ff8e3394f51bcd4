"""`run_kernel`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ksweep._arrays import library_of
from ksweep._caller import Judgement, Read
from ksweep._kernel_tuner.kernel import Sweep, kernel_of
from ksweep._kernel_tuner.space import Config
from ksweep._program import Error
from ksweep._results import column


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: int | None = None,
    *,
    timeout: float | str = 10,
) -> list[Any]:
    """Runs one config outside this process, and returns the arguments as it has left them."""
    kernel = kernel_of(locals())
    after = list(arguments)

    def keep(_config: Config, _time_us: float, read: Read) -> Judgement:
        for position, value in enumerate(arguments):
            if library_of(value):
                after[position] = kernel.arguments.read(position, read)
        return Judgement()

    sweep = Sweep(kernel, [dict(params)], keep, ["verdict"], alone=True)
    sweep.run(device, 1, None, False, {"samples": 1, "timeout": timeout})
    (record,) = sweep.records.values()
    if record["status"] != "pass":
        raise Error(f"{kernel_name}: {record['status']}: {column(record, 'message')}")
    return after

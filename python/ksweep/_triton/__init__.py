"""`autotune`, which stands in for Triton's. Only its use imports Triton and PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ksweep._program import Error
from ksweep._triton.settings import Settings

# These say how Triton times a config and whether it keeps the winner, which ksweep does its way.
IGNORED = ("warmup", "rep", "use_cuda_graph", "do_bench", "cache_results")


def autotune(
    configs: Sequence[Any],
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., object] | None = None,
    post_hook: Callable[..., object] | None = None,
    *,
    reference: Callable[..., object] | None = None,
    scratch: Sequence[str] = (),
    precision: str | None = None,
    tolerance: Mapping[str, float] | None = None,
    trials: int = 200,
    timeout: float | str = 5,
    **others: object,
) -> Callable[[Any], Any]:
    """Tunes a `@triton.jit` kernel once for each key, outside this process, and checks each config.

    docs/triton.md explains the keywords.
    """
    from ksweep._triton.autotuner import Autotuner

    if unknown := others.keys() - set(IGNORED):
        raise Error(f"autotune has no keyword {unknown.pop()}")
    updated = (*(reset_to_zero or ()), *(restore_value or ()))
    settings = Settings(reference, updated, tuple(scratch), precision, tolerance, trials, timeout)

    def decorate(kernel: Any) -> Any:
        if unknown := {*updated, *scratch} - set(kernel.arg_names):
            raise Error(f"the kernel has no parameter {unknown.pop()}")
        tuner = Autotuner(
            kernel,
            kernel.arg_names,
            configs,
            key,
            reset_to_zero,
            restore_value,
            pre_hook=pre_hook,
            post_hook=post_hook,
            prune_configs_by=prune_configs_by,
        )
        tuner.set_up(settings)
        return tuner

    return decorate

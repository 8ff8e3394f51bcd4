from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The keywords of `autotune` that Triton's own class does not keep."""

    reference: Callable[..., object] | None
    updated: tuple[str, ...]
    """The arguments that the user says the kernel reads and writes."""
    scratch: tuple[str, ...]
    precision: str | None
    tolerance: Mapping[str, float] | None
    trials: int
    timeout: float | str

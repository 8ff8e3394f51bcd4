"""`tune_kernel` and `run_kernel`, which stand in for Kernel Tuner's."""

from ksweep._kernel_tuner.running import run_kernel
from ksweep._kernel_tuner.tuning import tune_kernel

__all__ = ["run_kernel", "tune_kernel"]

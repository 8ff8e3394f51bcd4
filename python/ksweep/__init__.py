"""Runs ksweep's sweeps and reads their results. docs/python.md is the manual."""

from ksweep._kernel_tuner import run_kernel, tune_kernel
from ksweep._program import Error
from ksweep._results import Results, open
from ksweep._sweeps import run, tune
from ksweep._triton import autotune

__all__ = ["Error", "Results", "autotune", "open", "run", "run_kernel", "tune", "tune_kernel"]

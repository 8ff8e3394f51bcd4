"""Runs ksweep's sweeps and reads their results. docs/python.md is the manual."""

from ksweep._program import Error
from ksweep._results import Results, open
from ksweep._sweeps import run, tune

__all__ = ["Error", "Results", "open", "run", "tune"]

"""What the benchmarks share: running ksweep under mpirun, and reading its result file."""

import argparse
import json
import os
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import pandas

HERE = Path(__file__).resolve().parent
TILED_GEMM = HERE / "workloads" / "tiled_gemm.toml"


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--ksweep", type=Path, default=HERE.parent / "build" / "bin" / "ksweep")
    return result


def describe_machine(ksweep: Path) -> str:
    """Also ends the benchmark if there is no NVIDIA GPU."""
    command = [str(ksweep), "devices", "--backend", "cuda", "--json"]
    listing = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if listing.returncode != 0:
        raise SystemExit("this benchmark needs an NVIDIA GPU")
    return f"{json.loads(listing.stdout)[0]['name']}, {len(os.sched_getaffinity(0))} cores"


def settings(values: Mapping[str, Sequence[object]]) -> list[str]:
    return [f"--set={name}={','.join(map(str, items))}" for name, items in values.items()]


@dataclass
class Run:
    """One whole mpirun command."""

    output: Path
    seconds: float = 0
    peak_bytes: dict[str, int] = field(default_factory=dict)
    """The most resident memory of any one process, by program name."""

    def trials(self) -> Any:
        with h5py.File(self.output) as file:
            (table,) = file["trials"].values()
            return pandas.DataFrame(table[:])


def _note_memory(pid: int, peak_bytes: dict[str, int]) -> None:
    process = Path(f"/proc/{pid}")
    try:
        name = (process / "exe").readlink().name
        for line in (process / "status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak_bytes[name] = max(peak_bytes.get(name, 0), 1024 * int(line.split()[1]))
        children = (process / "task" / str(pid) / "children").read_text().split()
    except OSError:
        return  # It has just ended.
    for child in children:
        _note_memory(int(child), peak_bytes)


def run_ksweep(ksweep: Path, arguments: Sequence[object], output: Path, cache: Path) -> Run:
    """Runs one rank on all cores. Any failed trial ends the benchmark."""
    command = ["mpirun", "-n", "1", "--bind-to", "none"]
    if os.geteuid() == 0:
        command.append("--allow-run-as-root")
    command += map(str, [ksweep, "run", *arguments, "-o", output, "--binary-cache", cache])
    run = Run(output)
    ended = threading.Event()
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as job:

        def watch() -> None:
            while not ended.wait(0.1):
                _note_memory(job.pid, run.peak_bytes)

        watcher = threading.Thread(target=watch)
        watcher.start()
        printed = job.communicate()[0]
        run.seconds = time.perf_counter() - start
        ended.set()
        watcher.join()
    if job.returncode != 0:
        raise SystemExit(f"{printed}\nksweep exited with status {job.returncode}")
    return run


def verdict(met: bool, target: str) -> bool:
    print(f"{'met' if met else 'MISSED'}: {target}")
    return met

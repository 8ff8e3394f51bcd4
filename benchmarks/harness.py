"""What the benchmarks share: running ksweep under mpirun, and reading its result file."""

import argparse
import json
import os
import re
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
MANY_GEMMS = HERE / "workloads" / "many_gemms.toml"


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

    def trials(self, family: str | None = None) -> Any:
        with h5py.File(self.output) as file:
            (table,) = [file["trials"][family]] if family else file["trials"].values()
            return pandas.DataFrame(table[:])


def _read_proc(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""  # It has just ended.


def children(pid: int) -> list[int]:
    """In the order of their ids. The lists in /proc/PID/task hold only one thread's children."""
    everyone = sorted(int(name) for name in os.listdir("/proc") if name.isdigit())
    return [
        other
        for other in everyone
        if _read_proc(other, "stat").rpartition(")")[2].split()[1:2] == [str(pid)]
    ]


def peak_bytes_of(pid: int) -> int:
    """The most resident memory that the process has had."""
    found = re.search(r"VmHWM:\s*(\d+)", _read_proc(pid, "status"))
    return 1024 * int(found[1]) if found else 0


def _note_memory(pid: int, peak_bytes: dict[str, int]) -> None:
    name = Path(_read_proc(pid, "cmdline").partition("\0")[0]).name
    peak_bytes[name] = max(peak_bytes.get(name, 0), peak_bytes_of(pid))
    for child in children(pid):
        _note_memory(child, peak_bytes)


def mpirun(ranks: int) -> list[str]:
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    return ["mpirun", *as_root, "--bind-to", "none", "-n", str(ranks)]


def stand_in_variables(ksweep: Path, trial_ms: int, samples: int) -> dict[str, str]:
    """The environment for `--backend=stand_in`."""
    return {
        "KSWEEP_BACKEND_PATH": str(ksweep.resolve().parent.parent / "benchmarks"),
        "STAND_IN_TRIAL_MS": str(trial_ms),
        "STAND_IN_SAMPLES": str(samples),
    }


def run_ksweep(
    ksweep: Path, arguments: Sequence[object], output: Path, cache: Path, verb: str = "run"
) -> Run:
    """Runs one rank on all cores. Any failed trial ends the benchmark."""
    command = mpirun(1)
    command += map(str, [ksweep, verb, *arguments, "-o", output, "--binary-cache", cache])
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


def exported(ksweep: Path, output: Path) -> Any:
    """The trials with the columns of `ksweep export`."""
    printed = subprocess.check_output([ksweep, "export", output, "--format=json"])
    return pandas.DataFrame(json.loads(printed))


def verdict(met: bool, target: str) -> bool:
    print(f"{'met' if met else 'MISSED'}: {target}")
    return met

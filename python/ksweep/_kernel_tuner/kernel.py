"""Sweeps a kernel that is described as Kernel Tuner takes it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ksweep._caller import Caller, Judgement, Read
from ksweep._identity import digest
from ksweep._kernel_tuner.arguments import Arguments
from ksweep._kernel_tuner.source import Source, split_options
from ksweep._kernel_tuner.space import Config, Geometry, value_in, with_values
from ksweep._manifest import family_name, write_manifest
from ksweep._program import Error, only_gpu, query_json
from ksweep._results import Record, current_records
from ksweep._server import server
from ksweep._sweeps import Gpus, ranks_for, run_drop_in
from ksweep._table import ConfigTable, plain_values

LANGUAGES = ("cuda", "cupy", "nvcuda", "pycuda", "hip")


def refuse(**given: object) -> None:
    for name, value in given.items():
        if value:
            raise Error(f"{name} is not supported")


@dataclass
class Kernel:
    name: str
    source: Source
    geometry: Geometry
    arguments: Arguments
    shared_bytes: Any
    options: Sequence[str]

    def manifest(self, configs: Sequence[Config], table: ConfigTable) -> dict[str, Any]:
        def of_each(values: Sequence[object]) -> str:
            return table.expression(dict(enumerate(plain_values(values, str))))

        def sides(of: Callable[[Config], list[int]]) -> list[str]:
            return [of_each(axis) for axis in zip(*map(of, configs), strict=True)]

        macros = [self.source.macros(config) for config in configs]
        entries = [with_values(self.name, config) for config in configs]
        folders, options = split_options(self.options)
        own_headers = any("#include" in text.replace(" ", "") for text in self.source.variants)
        return {
            "name": family_name(self.name.partition("<")[0]),
            "source": self.source.name,
            "include_dirs": [*folders, *self.source.folders] if own_headers else [],
            "options": options,
            "macros": [],
            "tune": table.tune(),
            "derived": {"ksweep_entry": of_each(entries)},
            "buffers": self.arguments.buffers,
            "launch": [
                {
                    "entry": entries[0] if len(set(entries)) == 1 else "{ksweep_entry}",
                    "grid": sides(self.geometry.grid),
                    "block": sides(self.geometry.block),
                    "shared_bytes": of_each([int(value_in(self.shared_bytes, c)) for c in configs]),
                    "args": self.arguments.passed,
                    "macros": {
                        name: of_each([each[name] for each in macros]) for name in macros[0]
                    },
                }
            ],
        }


def kernel_of(given: Mapping[str, Any]) -> Kernel:
    """`given` has the arguments that `tune_kernel` and `run_kernel` share, by name."""
    refuse(**{name: given[name] for name in ("texmem_args", "compiler", "platform")})
    if given["lang"] is not None and str(given["lang"]).lower() not in LANGUAGES:
        raise Error(f"lang={given['lang']!r} is not supported; ksweep runs CUDA and HIP kernels")
    divisors = [given[f"grid_div_{axis}"] for axis in "xyz"]
    geometry = Geometry(given["problem_size"], divisors, given["block_size_names"])
    return Kernel(
        given["kernel_name"],
        Source(given["kernel_source"], given["defines"], geometry),
        geometry,
        Arguments(given["arguments"], given["cmem_args"] or {}),
        (given["smem_args"] or {}).get("size", 0),
        given["compiler_options"] or [],
    )


@dataclass
class Sweep:
    kernel: Kernel
    configs: Sequence[Config]
    judge: Callable[[Config, float, Read], Judgement]
    asks: Sequence[str]
    """What the judge decides: `verdict`, `score` or both."""
    identity: object = None
    """What the judge's answers depend on."""
    alone: bool = False
    """Whether it stays out of a launcher's job."""
    is_rank0: bool = True
    in_job: bool = False
    records: dict[int, Record] = field(default_factory=dict)
    """By the number of the config, each with its samples. An interrupted run leaves some too."""

    def run(
        self,
        device: int,
        gpus: Gpus,
        output: Path | None,
        progress: bool,
        options: Mapping[str, object],
    ) -> None:
        names = list(self.configs[0])
        table = ConfigTable(
            {name: [config[name] for config in self.configs] for name in names}, str
        )
        manifest = self.kernel.manifest(self.configs, table) | {"ask_caller": self.asks}
        given = self.kernel.arguments.given
        if output:
            # The result file knows given data only by its name, so one name stands for it all.
            hashes = [hashlib.sha256(data).digest() for data in given.values()]
            init = next(iter(manifest["buffers"].values()))["init"]
            name = digest((hashes, self.identity))
            given[name], init["given"] = given[init["given"]], name

        def judge(parameters: dict[str, Any], time_us: float, read: Read) -> Judgement:
            number = table.number_of(parameters)
            assert number is not None
            return self.judge(self.configs[number], time_us, read)

        variables = only_gpu(device) if gpus == 1 and device != 0 else {}
        with server(ranks_for(gpus, None), alone=self.alone, variables=variables) as (lent, folder):
            if lent.in_job and output is None:
                raise Error(
                    "under mpirun or srun, the ranks need a shared file; give cache or output"
                )
            source = self.kernel.source
            path = write_manifest(manifest, folder, {source.name: source.text()})
            (folder / "instances.txt").write_text(
                table.instances(range(len(self.configs))), "utf-8"
            )
            output = output or folder / "results.h5"
            usual: dict[str, object] = {
                "output": output,
                "instances": folder / "instances.txt",
                "cache": "warm",
                "retry": "wrong,timeout",
            }
            if "score" in self.asks:
                usual["objective"] = "callers_score"
            caller = Caller(given, judge)
            self.is_rank0, self.in_job = lent.rank == 0, lent.in_job
            try:
                run_drop_in(lent, path, usual | dict(options), progress, caller)
            except KeyboardInterrupt:
                with suppress(Error):
                    self.read(output, table)
                raise
            self.read(output, table)

    def read(self, output: Path, table: ConfigTable) -> None:
        with ThreadPoolExecutor() as pool:
            samples = pool.submit(query_json, "export", output, "--format=t4")
            current = current_records(output)
        records = {number: r for r in current if (number := table.number_of(r)) is not None}
        for result in samples.result()["results"] if records else []:
            if (number := table.number_of(result["configuration"])) in records:
                records[number]["ksweep.times"] = result["times"].get("runtimes", [])
        self.records = records

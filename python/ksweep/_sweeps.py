"""`run` and `tune`, whose keywords are the options of the commands of those names."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from ksweep._job import run_job
from ksweep._program import PROGRAM, Error, StrPath, query_json
from ksweep._results import Results

Gpus = int | Literal["all"]

LAUNCHER_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK")
# Open MPI would refuse root, as in a container, and more ranks than cores. Other MPIs ignore these.
MPIRUN_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def run(
    sweep: StrPath, output: StrPath, *, gpus: Gpus = 1, progress: bool = True, **options: object
) -> Results:
    """Starts or resumes a sweep file, a manifest, a T1 file or a built-in family.

    A failed trial is a row of the results. Bad input raises `Error`. After Ctrl-C, the file holds
    what has finished, and the same call resumes.
    """
    return sweep_with("run", [sweep], output, gpus, progress, options)


def tune(
    logs: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    gpus: Gpus = 1,
    progress: bool = True,
    **options: object,
) -> Results:
    """Tunes the problems of an application's logs or lists, and otherwise behaves as `run`."""
    return sweep_with("tune", items_of(logs), output, gpus, progress, options)


def sweep_with(
    verb: str,
    operands: Iterable[object],
    output: StrPath,
    gpus: Gpus,
    progress: bool,
    options: Mapping[str, object],
) -> Results:
    launcher = mpirun_for(gpus, options.get("backend"))
    command = [*launcher, str(PROGRAM), verb, "--events", f"--output={text_of(output)}"]
    for name, value in options.items():
        command += arguments_for(name, value)
    command += ["--", *map(text_of, operands)]
    run_job(command, MPIRUN_VARIABLES if launcher else {}, progress)
    return Results(output)


def items_of(value: object) -> list[object]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def text_of(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def arguments_for(name: str, value: object) -> Iterator[str]:
    option = "--" + name.replace("_", "-")
    if isinstance(value, Mapping):
        for key, values in value.items():
            texts = [text_of(item) for item in items_of(values)]
            if any("," in text for text in texts):
                raise Error(f"{name}: a value of {key} has a comma; put it in a sweep file")
            yield f"{option}={key}={','.join(texts)}"
    elif value is True:
        yield option
    elif value is not None and value is not False:
        yield from (f"{option}={text_of(item)}" for item in items_of(value))


def mpirun_for(gpus: Gpus, backend: object) -> list[str]:
    """The start of a command with one rank for each GPU; nothing for a single one."""
    if gpus == "all":
        # The first back end in the list is the one that a run takes by default.
        backends = [device["backend"] for device in query_json("devices", "--json")]
        gpus = max(1, backends.count(backend or next(iter(backends), None)))
    if not isinstance(gpus, int) or gpus < 1:
        raise Error(f"gpus must be a number from 1, or 'all', and not {gpus!r}")
    if gpus == 1:
        return []
    if any(name in os.environ for name in LAUNCHER_VARIABLES):
        raise Error("this process is a rank of a job already, so leave gpus out")
    mpirun = shutil.which("mpirun")
    if mpirun is None:
        raise Error("several GPUs need mpirun, which is not on the PATH")
    return [mpirun, "-n", str(gpus), "--bind-to", "none"]

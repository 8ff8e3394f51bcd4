"""`run` and `tune`, whose keywords are the options of the commands of those names."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from ksweep._caller import Caller
from ksweep._manifest import write_manifest
from ksweep._program import Error, StrPath
from ksweep._progress import ProgressBar
from ksweep._results import Results
from ksweep._server import BAD_INPUT, WORK_REMAINS, Server, server

Gpus = int | Literal["all"]
# The drop-ins change their manifests between runs, and say by themselves what has passed.
EXPECTED_BY_DROP_INS = ("outdated by a change", "no trial passed")


def run(
    sweep: StrPath | Mapping[str, Any],
    output: StrPath,
    *,
    gpus: Gpus = 1,
    progress: bool = True,
    **options: object,
) -> Results:
    """Starts or resumes a sweep file, a manifest, a T1 file or a built-in family.

    A manifest may also be a dict, with Python functions in place of `FILE.py:FUNCTION`. A failed
    trial is a row of the results. Bad input raises `Error`. After Ctrl-C, the file holds what has
    finished, and the same call resumes.
    """
    with server(ranks_for(gpus, options.get("backend")), alone=False) as (lent, folder):
        if isinstance(sweep, Mapping):
            sweep = write_manifest(sweep, folder)
        run_command(lent, "run", [sweep], {"output": output, **options}, progress)
    return Results(output)


def tune(
    logs: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    gpus: Gpus = 1,
    progress: bool = True,
    **options: object,
) -> Results:
    """Tunes the problems of an application's logs or lists, and otherwise behaves as `run`."""
    with server(ranks_for(gpus, options.get("backend")), alone=False) as (lent, _):
        run_command(lent, "tune", items_of(logs), {"output": output, **options}, progress)
    return Results(output)


def run_command(
    lent: Server,
    verb: str,
    operands: Iterable[object],
    options: Mapping[str, object],
    progress: bool,
    caller: Caller | None = None,
) -> int:
    """Returns the exit status. With a `caller`, it is no error if all trials are `unchecked`."""
    words = [verb]
    for name, value in options.items():
        words += arguments_for(name, value)
    # After `--`, tune would take the files for an application.
    words += [f"./{name}" if name.startswith("-") else name for name in map(text_of, operands)]
    bar = ProgressBar(progress, EXPECTED_BY_DROP_INS if caller else ())
    status = lent.sweep(words, bar, caller or Caller())
    has_error = any(line.startswith("ksweep: error") for line in lent.messages)
    if status == BAD_INPUT and (has_error or caller is None or lent.in_job):
        raise lent.error(status)
    return status


def run_drop_in(
    lent: Server, manifest: Path, options: Mapping[str, object], progress: bool, caller: Caller
) -> None:
    """Runs a manifest that a drop-in has written, to its end."""
    usual = {"allow_changed": True, "no_confirm": True}
    if run_command(lent, "run", [manifest], {**usual, **options}, progress, caller) == WORK_REMAINS:
        raise Error("the sweep was stopped before its end")


def ranks_for(gpus: Gpus, backend: object) -> list[str]:
    if gpus == "all":
        return ["--gpus=all", *arguments_for("backend", backend)]
    if not isinstance(gpus, int) or gpus < 1:
        raise Error(f"gpus must be a number from 1, or 'all', and not {gpus!r}")
    return [f"--gpus={gpus}"]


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

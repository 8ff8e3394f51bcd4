"""Result files, read through ksweep so that a running or killed job's journals count too."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ksweep._program import StrPath, query, query_json

if TYPE_CHECKING:
    import pandas

FAILED = ("build_error", "crash", "timeout", "wrong")


Record = dict[str, Any]


def records_in(path: StrPath) -> list[Record]:
    return list(query_json("export", path, "--format=json"))


def column(record: Record, name: str) -> Any:
    """One of ksweep's own columns, which has a prefix if a parameter has its name."""
    return record.get(f"ksweep.{name}", record.get(name))


def current_records(path: StrPath) -> list[Record]:
    return [record for record in records_in(path) if not column(record, "outdated")]


def time_us_of(record: Record) -> Any:
    """A finalist's time in the finals, and any other trial's in the sweep."""
    return column(record, "final_time_us") or record["time_us"]


class Results:
    """What a result file held when it was opened. Only the DataFrames need pandas."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).absolute()
        self.summary: dict[str, Any] = query_json("show", self.path, "--json", "--all")
        """The counts, winners and groups of failures, as `ksweep show --json` gives them."""
        self.records: list[Record] = records_in(self.path)
        """One dict for each trial, with the columns of `ksweep export`."""

    @cached_property
    def trials(self) -> pandas.DataFrame:
        import pandas

        if not self.records:
            return pandas.DataFrame(columns=["id", "status", "winner", "outdated"]).set_index("id")
        return pandas.DataFrame(self.records).set_index("id")

    @property
    def failures(self) -> pandas.DataFrame:
        """The current trials that failed; `message` says why."""
        return self.trials[self.trials["status"].isin(FAILED) & ~self.trials["outdated"]]

    @property
    def winners(self) -> pandas.DataFrame:
        """The best trial of each problem on each device model."""
        return self.trials.loc[self.trials["winner"]]

    def __repr__(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in self.summary["counts"].items() if n)
        return f"<ksweep.Results of {self.path.name}: {counts or 'no trials'}>"

    def text(self) -> str:
        """The summary that `ksweep show` prints for the file as it is now."""
        return query("show", self.path)


def open(path: StrPath) -> Results:
    """Reads a result file, which a job may still be writing."""
    return Results(path)

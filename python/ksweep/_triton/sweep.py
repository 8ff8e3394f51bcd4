"""Sweeps recorded calls of a kernel, and finds each one's winner."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ksweep._manifest import write_manifest
from ksweep._results import FAILED, Record, column, current_records, time_us_of
from ksweep._server import Server
from ksweep._sweeps import run_drop_in
from ksweep._triton.family import Family, describe
from ksweep._triton.vote import RAN, Verdict, Vote, no_config_runs

# A search favours the configs that pass, so it would side with a wrong reference. This many random
# ones vote before it starts.
JURY = 15
# The finals decide between configs that are close, so the sweep needs few samples.
SAMPLES = 18


@dataclass
class Winner:
    config: str
    time_us: float
    checked_against: str
    """`reference`, `N other configs` or `nothing`."""
    trials: int
    failures: int
    result_file: str


def verdict_of(record: Record) -> Verdict:
    return Verdict(record["status"], column(record, "message"))


class Sweep:
    def __init__(self, family: Family, lent: Server, folder: Path, output: Path) -> None:
        self.family = family
        self.settings = family.calls[0].settings
        self.lent, self.folder, self.output = lent, folder, output
        self.caller = self.family.caller()

    def run(self, device: str, progress: bool, options: Mapping[str, object]) -> list[Winner]:
        """Gives each call's winner, on this device model if the job has several."""
        own = [list(launches) for launches in self.family.launches]
        searches = any(len(configs) > self.settings.trials for configs in own)
        juries = own
        if searches:
            juries = [
                [first, *random.Random(0).sample(rest, min(JURY - 1, len(rest)))]
                for first, *rest in own
            ]
        references = [configs[0] for configs in own]
        votes = [] if self.settings.reference else [Vote(jury, self.name_of) for jury in juries]
        results: list[dict[int, Record]] = []
        while not all(vote.settled for vote in votes):
            references = [vote.reference for vote in votes]
            results = self.round(references, juries, progress, options)
            for vote, jury, records in zip(votes, juries, results, strict=True):
                vote.count({number: verdict_of(records[number]) for number in jury})
        if searches:
            search = {"strategy": "model", "per_problem": True, "trials": self.settings.trials}
            results = self.round(references, own, progress, {**search, **options})
        elif not results:
            results = self.round(references, own, progress, options)
        return [self.winner(records, device) for records in results]

    def name_of(self, number: int) -> str:
        return describe(self.family.configs[number])

    def round(
        self,
        references: Sequence[int],
        configs: Iterable[list[int]],
        progress: bool,
        options: Mapping[str, object],
    ) -> list[dict[int, Record]]:
        """Gives each call's records by config."""
        family = self.family
        manifest = write_manifest(family.manifest(references), self.folder, family.sources.files)
        instances = self.folder / "instances.txt"
        instances.write_text(
            family.table.instances(dict.fromkeys(n for own in configs for n in own)), "utf-8"
        )
        usual = {
            "output": self.output,
            "instances": instances,
            "strategy": "grid",
            "timeout": self.settings.timeout,
            "samples": SAMPLES,
            "cache": "dirty",
        }
        run_drop_in(self.lent, manifest, {**usual, **options}, progress, self.caller)
        results: list[dict[int, Record]] = [{} for _ in family.calls]
        for record in current_records(self.output):
            number = family.table.number_of(record)
            if number is not None and record["call"] < len(results):
                results[record["call"]][number] = record
        return results

    def winner(self, records: dict[int, Record], device: str) -> Winner:
        winners = [number for number, record in records.items() if column(record, "winner")]
        if not winners:
            raise no_config_runs(
                {self.name_of(n): verdict_of(record) for n, record in records.items()}
            )
        number = max(winners, key=lambda n: column(records[n], "device") == device)
        if records[number]["status"] == "unchecked":
            # A config that skips work would be the fastest.
            number = min(n for n, each in records.items() if each["status"] in RAN)
        record = records[number]
        agreeing = sum(each["status"] == "pass" for each in records.values()) - 1
        against = f"{agreeing} other config" + "s" * (agreeing != 1)
        if self.settings.reference:
            against = "reference"
        if record["status"] == "unchecked" or not (self.settings.reference or agreeing):
            against = "nothing"
        failures = sum(each["status"] in FAILED for each in records.values())
        time_us = time_us_of(record)
        return Winner(
            self.name_of(number), time_us, against, len(records), failures, str(self.output)
        )

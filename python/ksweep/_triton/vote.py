"""Finds the config that the others are checked against, when there is no reference.

Each round checks a jury of configs against one of them. Those that pass are its group. The largest
group wins once no other can be as large, which with right configs is after the first round.
"""

import random
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ksweep._program import Error

RAN = ("pass", "unchecked")
# The vote ends after this many groups, or this many references that crash or hang, which is slow.
MOST_GROUPS, MOST_FAULTS = 4, 6
MOST_UNPROVEN = 3


class Verdict(NamedTuple):
    status: str
    message: str


class Vote:
    def __init__(self, jury: list[int], name_of: Callable[[int], str]) -> None:
        self.reference = jury[0]
        self.settled = False
        self.name_of = name_of
        # Neighbours in a list tend to share their faults.
        self.undecided = random.Random(0).sample(jury, len(jury))
        self.groups: dict[int, set[int]] = {}
        self.faults: dict[int, Verdict] = {}
        self.unproven: list[int] = []
        self.disagreement = ""

    def count(self, verdicts: Mapping[int, Verdict]) -> None:
        """Takes a round's verdicts, and settles or chooses the next round's reference."""
        own = verdicts[self.reference]
        if own.status == "unchecked":
            # It may have written nothing, and then another config proves more.
            self.unproven.append(self.reference)
            self.undecided = [number for number in self.undecided if number != self.reference]
        elif own.status == "pass":
            self.groups[self.reference] = {n for n, v in verdicts.items() if v.status in RAN}
            wrong = {n: v for n, v in verdicts.items() if v.status == "wrong"}
            self.undecided = [number for number in self.undecided if number in wrong]
            self.disagreement = next((v.message for v in wrong.values()), self.disagreement)
        else:
            # The other trials have failed with it, unless their own builds failed first.
            self.groups.pop(self.reference, None)
            self.faults[self.reference] = own
            for number, verdict in verdicts.items():
                if verdict.status == "build_error" and not verdict.message.startswith(
                    "in the reference"
                ):
                    self.faults[number] = verdict
            self.undecided = [number for number in self.undecided if number not in self.faults]
        ranked = sorted(self.groups, key=lambda number: -len(self.groups[number]))
        # Within a tolerance, groups may overlap, and those that do are no rivals.
        rivals = [
            len(self.groups[n]) for n in ranked[1:] if not self.groups[n] & self.groups[ranked[0]]
        ]
        faults = sum(verdict.status in ("crash", "timeout") for verdict in self.faults.values())
        if ranked and len(self.groups[ranked[0]]) > max([len(self.undecided), *rivals]):
            self.settled, self.reference = self.reference == ranked[0], ranked[0]
        elif (
            self.unproven
            and not ranked
            and (len(self.unproven) >= MOST_UNPROVEN or not self.undecided)
        ):
            self.settled, self.reference = self.reference == self.unproven[-1], self.unproven[-1]
        elif self.undecided and len(ranked) < MOST_GROUPS and faults < MOST_FAULTS:
            self.reference = self.undecided[0]
        elif ranked:
            sizes = "; ".join(f"{len(self.groups[n])} like {self.name_of(n)}" for n in ranked)
            raise Error(
                f"the configs give different results, and none has the most votes: {sizes}. "
                f"{self.disagreement}\nGive autotune a reference, or name under scratch a tensor "
                "that may differ."
            )
        else:
            failed = {self.name_of(number): verdict for number, verdict in self.faults.items()}
            raise no_config_runs(failed)


def no_config_runs(verdicts: Mapping[str, Verdict]) -> Error:
    """Names one config for each of the first few kinds of failure."""
    kinds = {
        (v.status, v.message.removeprefix("in the reference: ")): name
        for name, v in reversed(list(verdicts.items()))
    }
    lines = [f"{name}: {status}: {message}" for (status, message), name in kinds.items()]
    return Error(
        f"none of the {len(verdicts)} configs that were tried passes:\n" + "\n".join(lines[-3:])
    )

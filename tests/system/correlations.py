"""correlations.py KSWEEP: checks `analyze` against pandas and SciPy, on a seeded rocMLIR file."""

import itertools
import json
import math
import random
import subprocess
import sys

import pandas
from scipy import stats

FIELDS = [
    "mPerBlock",
    "nPerBlock",
    "kpackPerBlock",
    "mPerWave",
    "mnPerXdl",
    "kpack",
    "splitKFactor",
]
UNITS = {"gfx942": 304, "gfx90a": 110}
RULES = {
    "": lambda speeds: speeds.max(),
    "--within=20": lambda speeds: 0.8 * speeds.max(),
    "--top=15": lambda speeds: speeds.quantile(0.85),
    "--top=100": lambda speeds: speeds.min(),
}


def make_rows(dice):
    configs = list(
        itertools.product([32, 64, 128], [64, 256], [4], [16, 32], [16, 32], [4, 8], [1, 3])
    )
    for chip, kind, _ in itertools.product(UNITS, ["f16", "f32"], range(9)):
        m, n, k = (dice.randint(50, 5000) for _ in range(3))
        batch = dice.randint(1, 3)
        for config in dice.sample(configs, 20):
            # One in ten has a layout that is not known, and one in ten has no time.
            known = dice.random() > 0.1
            speed = round(dice.lognormvariate(0, 0.3) * math.log(m * config[0]), 1)
            yield {
                **{"DataType": kind, "Chip": chip, "numCU": UNITS[chip], "TransA": False},
                **{"G": batch, "M": m, "K": k, "N": n},
                "PerfConfig": f"v{2 if known else 9}:{','.join(map(str, config))},1,1",
                "TFlops": speed if dice.random() > 0.1 else math.nan,
                **(dict(zip(FIELDS, config, strict=True)) if known else {}),
            }


def with_metrics(t):
    blocks = t.G * -(-t.M // t.mPerBlock) * -(-t.N // t.nPerBlock) * t.splitKFactor
    waves = blocks * (t.mPerBlock * t.nPerBlock // (t.mPerWave * t.mnPerXdl))
    slots = 4 * t.numCU
    intensity = t.M * t.N * t.K / (t.M * t.N + t.M * t.K + t.N * t.K)
    return t.assign(
        arithmetic_intensity=intensity,
        occupancy=waves / slots,
        work_imbalance=waves % slots / slots,
        block_occupancy=blocks / t.numCU,
        idle_share=(slots - waves % slots) % slots / slots,
        flops_per_byte=2 * intensity / t.DataType.map({"f16": 2, "f32": 4}),
        **{"m": t.M, "n": t.N, "k": t.K, "tflops": t.TFlops},
    )


def check(view, kept):
    assert view["kept"] == len(kept), (view["kept"], len(kept))
    found = {(each["x"], each["y"]): each for each in view["correlations"]}
    measures = kept.loc[:, "arithmetic_intensity":"k"].columns
    for x, y in itertools.product(measures, [*FIELDS, "tflops"]):
        pairs, ours = kept[[x, y]].dropna(), found[x, y]
        assert ours["n"] == len(pairs), ours
        for name, theirs in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
            if pairs.nunique().min() < 2:
                assert ours[name] is None, ours
            else:
                assert abs(ours[name] - theirs(pairs[x], pairs[y])[0]) < 1e-9, ours


def main():
    table = pandas.DataFrame(make_rows(random.Random(1)))
    table.drop(columns=FIELDS).to_csv("a.tsv.debug", sep="\t")
    table = with_metrics(table.dropna(subset="TFlops"))
    checked = 0
    for rule, least in RULES.items():
        problems = table.groupby(["Chip", "DataType", "G", "M", "N", "K"])
        kept = table[table.TFlops >= problems.TFlops.transform(least) - 1e-9]
        command = [sys.argv[1], "analyze", "a.tsv.debug", "--json", *rule.split()]
        for view in json.loads(subprocess.check_output(command)):
            chip = view["device"].split()[0]
            check(view, kept[(kept.Chip == chip) & (kept.DataType == view["type"])])
            checked += 1
    print(checked, "analyses agree")


if __name__ == "__main__":
    main()

"""A table's expressions give the values that Python computed, in ksweep's own evaluator."""

import itertools
import random

import pytest

import ksweep
from ksweep._table import ConfigTable


@pytest.mark.parametrize("seed", range(5))
def test_an_expression_has_each_configs_value(seed, workspace):
    chance = random.Random(seed)
    domains = {"id": [-3, 0, 7], "a b": ["x y", "it's", ""], "on": [True, False], "r": [0.5, 1e-9]}
    rows = chance.sample(list(itertools.product(*domains.values())), 20)
    table = ConfigTable(dict(zip(domains, zip(*rows, strict=True), strict=True)), str)
    used = chance.sample(range(4), chance.randint(1, 4))
    by_key = {}
    values = [by_key.setdefault(tuple(row[n] for n in used), chance.randrange(99)) for row in rows]
    (workspace / "configs.txt").write_text(table.instances(range(len(rows))))
    (workspace / "k.hip").write_text("__global__ void k(int* y) {}")
    manifest = {
        "name": "table",
        "source": "k.hip",
        "macros": [],
        "tune": table.tune(),
        "metrics": {"value": table.expression(dict(enumerate(values)))},
        "buffers": {"y": {"type": "i32", "role": "out", "size": 1}},
        "launch": [{"entry": "k", "grid": 1, "block": 1, "args": ["y"]}],
    }
    results = ksweep.run(manifest, "out.h5", instances="configs.txt", build_only=True)
    found = {table.number_of(record): record["value"] for record in results.records}
    assert found == dict(enumerate(values))

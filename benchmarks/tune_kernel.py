"""Sweeps the throughput workload with `tune_kernel`, and prints its trials and seconds as JSON.

The argument is the package that has the function: kernel_tuner or ksweep.

Only the calls of tune_kernel are timed: starting Python, the imports, the inputs and the
expected outputs are left out.
"""

import itertools
import json
import sys
import time
import tomllib
from importlib import import_module

import numpy

from harness import TILED_GEMM


def main(package: str) -> None:
    tuner = import_module(package)
    manifest = tomllib.loads(TILED_GEMM.read_text())
    source = (TILED_GEMM.parent / manifest["source"]).read_text()
    # Kernel Tuner takes the block's size from a parameter.
    parameters = {**manifest["tune"], "block_size_x": [32, 64, 128, 256, 512]}
    block = manifest["launch"][0]["block"][0]
    restrictions = [*manifest["constraints"], f"block_size_x == {block}"]
    random = numpy.random.default_rng(0)
    trials, seconds = 0, []
    for m, n, k in itertools.product(*manifest["problem"].values()):
        a = random.uniform(-1, 1, (m, k)).astype(numpy.float16)
        b = random.uniform(-1, 1, (n, k)).astype(numpy.float16)
        expected = a.astype(numpy.float32) @ b.astype(numpy.float32).T
        sizes = [numpy.int32(size) for size in (m, n, k)]
        start = time.perf_counter()
        results, _ = tuner.tune_kernel(
            "gemm",
            source,
            (n, m),
            [numpy.zeros_like(expected), a, b, *sizes],
            parameters,
            grid_div_x=["BN"],
            grid_div_y=["BM"],
            restrictions=restrictions,
            answer=[expected, None, None, None, None, None],
            atol=1e-2,
            iterations=7,
            lang="nvcuda",
            quiet=True,
        )
        seconds.append(time.perf_counter() - start)
        trials += sum(
            "__error__" not in result and isinstance(result.get("time"), float)
            for result in results
        )
    print(json.dumps({"trials": trials, "seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1])

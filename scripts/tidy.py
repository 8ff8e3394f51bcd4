"""Runs clang-tidy on the sources that have changed since they last passed.

clang-tidy spends most of its time in the libraries' headers, so sources with the same flags are
checked in batches, each as one translation unit. Sources whose private names clash are kept apart.

A pass leaves a stamp in the user's cache, named by a hash of the source, the project headers that
it includes, its flags, the configuration and clang-tidy's version. The hash leaves out where the
checkout and the build are, so a fresh clone reuses the stamps.
"""

import argparse
import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
BATCH_SIZE = 16
ROOT = Path(__file__).resolve().parent.parent
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ksweep-lint"


@dataclass(frozen=True)
class Unit:
    """A source as the build compiles it. The GPU back ends' sources make two units each."""

    source: Path
    flags: tuple[str, ...]
    config: Path
    stamp: Path | None


def configs_of(path: Path) -> list[Path]:
    """The configuration files that apply to a file, the nearest first."""
    candidates = (ROOT / folder / ".clang-tidy" for folder in path.relative_to(ROOT).parents)
    return [config for config in candidates if config.exists()]


def project_inputs(build: Path) -> dict[Path, set[Path]]:
    """Each source and the project headers that it includes; empty unless Ninja built them."""
    if not (build / "build.ninja").exists():
        return {}
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = defaultdict(set)
    for block in listing.strip().split("\n\n"):
        # The object file's line, then its source, then the headers.
        names = [os.path.normpath(build / line.strip()) for line in block.splitlines()[1:]]
        own = [Path(n) for n in names if n.startswith(f"{ROOT}/") and not n.startswith(f"{build}/")]
        if own:
            inputs[own[0]].update(own)
    return inputs


def stamp_of(inputs: set[Path], settings: str) -> Path:
    digest = hashlib.sha256(settings.encode())
    for path in sorted(inputs.union(*map(configs_of, inputs), [ROOT / "scripts/tidy.py"])):
        digest.update(repr((str(path.relative_to(ROOT)), path.read_bytes())).encode())
    return STAMPS / digest.hexdigest()


def units_of(sources: set[Path], build: Path) -> list[Unit]:
    inputs = project_inputs(build)
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source not in sources:
            continue
        words = shlex.split(entry["command"])
        flags = tuple(words[1 : words.index("-o")])
        portable = " ".join(flags).replace(str(build), "BUILD").replace(str(ROOT), "ROOT")
        stamp = stamp_of(inputs[source], version + portable) if source in inputs else None
        unit = Unit(source, flags, configs_of(source)[0], stamp)
        # Several targets may build a source alike, and a batch can include it only once.
        if unit not in units:
            units.append(unit)
    return units


def batches_of(units: list[Unit]) -> list[list[Unit]]:
    """The largest first, so that the cores finish together."""
    groups = defaultdict(list)
    for unit in units:
        groups[unit.flags, unit.config].append(unit)
    batches = [g[i : i + BATCH_SIZE] for g in groups.values() for i in range(0, len(g), BATCH_SIZE)]
    return sorted(batches, key=len, reverse=True)


def run_tidy(batch: list[Unit], *options: str) -> subprocess.CompletedProcess[str]:
    first = batch[0]
    with tempfile.TemporaryDirectory() as folder:
        # clang-tidy looks for its configuration in the folders above the file that it is given.
        merged = Path(folder, first.config.relative_to(ROOT)).with_name("batch.cpp")
        merged.parent.mkdir(parents=True, exist_ok=True)
        for config in configs_of(first.source):
            shutil.copy(config, Path(folder, config.relative_to(ROOT)))
        merged.write_text("".join(f'#include "{unit.source}"  // NOLINT\n' for unit in batch))
        command = [TIDY, "--quiet", *options, str(merged), "--", *first.flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def check(batch: list[Unit]) -> bool:
    if len(batch) > 1:
        # Only parse it: clang-tidy wants at least one check, and this one costs nothing.
        parsed = run_tidy(batch, "--checks=-*,misc-unused-alias-decls")
        if parsed.returncode != 0:
            blamed = set(re.findall(r"^(.+?):\d+:\d+: error:", parsed.stdout, re.MULTILINE))
            apart = [unit for unit in batch if str(unit.source) in blamed]
            if len(apart) in (0, len(batch)):
                apart = batch[len(batch) // 2 :]
            return check([unit for unit in batch if unit not in apart]) & check(apart)

    result = run_tidy(batch)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    with contextlib.suppress(OSError):  # A read-only home only costs time.
        STAMPS.mkdir(parents=True, exist_ok=True)
        for unit in batch:
            if unit.stamp:
                unit.stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="an up-to-date build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()

    sources = {source.resolve() for source in arguments.sources}
    units = units_of(sources, arguments.build.resolve())
    for source in sorted(sources - {unit.source for unit in units}):
        print(f"{os.path.relpath(source)} is not in this build, so it is not checked")
    pending = [unit for unit in units if not (unit.stamp and unit.stamp.exists())]
    print(f"{len(pending)} to check, {len(units) - len(pending)} passed before", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(check, batches_of(pending)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

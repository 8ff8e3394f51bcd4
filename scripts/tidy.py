"""Runs clang-tidy on the translation units that have changed since they last passed.

A translation unit is what the build compiles: as a rule, all the sources of one folder.

A pass leaves a stamp in the user's cache, named by a hash of the project's files in the unit, its
flags, the configuration and clang-tidy's version. The hash leaves out where the checkout and the
build are, so a fresh clone reuses the stamps.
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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ksweep-lint"


@dataclass(frozen=True)
class Unit:
    """Sources that are compiled together. The GPU back ends' sources are in two units each."""

    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    stamp: Path | None


def configs_of(path: Path) -> list[Path]:
    """The configuration files that apply to a file, the nearest first."""
    candidates = (ROOT / folder / ".clang-tidy" for folder in path.relative_to(ROOT).parents)
    return [config for config in candidates if config.exists()]


def project_inputs(build: Path) -> dict[str, set[Path]]:
    """The project's files behind each object file; empty unless Ninja built them."""
    if not (build / "build.ninja").exists():
        return {}
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    inputs = {}
    for block in listing.strip().split("\n\n"):
        head, *lines = block.splitlines()
        names = [os.path.normpath(build / line.strip()) for line in lines]
        own = {Path(n) for n in names if n.startswith(f"{ROOT}/") and not n.startswith(f"{build}/")}
        inputs[head.split(": #deps")[0]] = own
    return inputs


def stamp_of(inputs: set[Path], settings: str) -> Path:
    digest = hashlib.sha256(settings.encode())
    for path in sorted(inputs.union(*map(configs_of, inputs), [ROOT / "scripts/tidy.py"])):
        digest.update(repr((str(path.relative_to(ROOT)), path.read_bytes())).encode())
    return STAMPS / digest.hexdigest()


def units_of(build: Path) -> set[Unit]:
    inputs = project_inputs(build)
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    units = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = [Path(entry["file"])]
        if sources[0].parent.name == "Unity":
            sources = list(map(Path, re.findall(r'#include "(.*)"', sources[0].read_text())))
        words = shlex.split(entry["command"])
        output = words.index("-o")
        flags = tuple(words[1:output])
        portable = " ".join(flags).replace(str(build), "BUILD").replace(str(ROOT), "ROOT")
        files = inputs.get(words[output + 1])
        stamp = stamp_of(files, version + portable) if files else None
        units.add(Unit(tuple(source.resolve() for source in sources), flags, stamp))
    return units


def check(unit: Unit) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        # clang-tidy looks for its configuration in the folders above the file that it is given.
        merged = Path(folder, unit.sources[0].relative_to(ROOT))
        merged.parent.mkdir(parents=True, exist_ok=True)
        for config in configs_of(unit.sources[0]):
            shutil.copy(config, Path(folder, config.relative_to(ROOT)))
        merged.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in unit.sources))
        command = [TIDY, "--quiet", str(merged), "--", *unit.flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    if unit.stamp:
        with contextlib.suppress(OSError):  # A read-only home only costs time.
            STAMPS.mkdir(parents=True, exist_ok=True)
            unit.stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="an up-to-date build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()

    sources = {source.resolve() for source in arguments.sources}
    units = [unit for unit in units_of(arguments.build.resolve()) if sources & set(unit.sources)]
    for source in sorted(sources.difference(*(unit.sources for unit in units))):
        print(f"{os.path.relpath(source)} is not in this build, so it is not checked")
    pending = [unit for unit in units if not (unit.stamp and unit.stamp.exists())]
    print(f"{len(pending)} to check, {len(units) - len(pending)} passed before", flush=True)
    # The largest go first, so that the cores finish together.
    pending.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(check, pending))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

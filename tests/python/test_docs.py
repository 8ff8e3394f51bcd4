"""Runs the Python examples of the manual."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# What each page needs, and what must hold after its examples.
PAGES = {
    "README.md": ("numpy", "env['checked_against'] == 'given' and 'best_config' in env"),
    "docs/kernel-tuner.md": ("numpy", "[row['GB/s'] > 0 for row in results] == [True] * 3"),
    "docs/python.md": ("torch", "results.summary['ok'] and ksweep.open('chunks.h5').summary['ok']"),
    "docs/triton.md": ("triton", "len(ksweep.open('add.h5').winners) == 2"),
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page):
    needed, condition = PAGES[page]
    pytest.importorskip(needed)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    Path("page.py").write_text("".join(blocks) + f"assert {condition}\n")
    subprocess.run([sys.executable, "page.py"], check=True, timeout=600)

"""What the checks of reference kernels against PyTorch share. They need an NVIDIA GPU and nvcc."""

import ctypes
import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

import harness

CONFIGS = harness.HERE.parent / "configs"
DEVICE = "cuda"
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "i8": torch.int8,
    "i32": torch.int32,
}
LAUNCHER = """#include <{family}/reference.hip>
extern "C" const char* launch(void** arguments, unsigned blocks) {{
  cudaError_t error = cudaDeviceSynchronize();
  if (!error) error = cudaLaunchKernel((void*){family}_reference, blocks, 64, arguments, 0, 0);
  if (!error) error = cudaDeviceSynchronize();
  return error ? cudaGetErrorString(error) : nullptr;
}}
"""

Problem = dict[str, Any]


class Reference:
    """A family's reference kernel, built with some macros."""

    def __init__(self, family: str, macros: str, folder: Path) -> None:
        source = Path(tempfile.mkdtemp(dir=folder)) / "reference.cu"
        source.write_text(macros + LAUNCHER.format(family=family))
        library = source.with_suffix(".so")
        arch = "sm_{}{}".format(*torch.cuda.get_device_capability())
        command = ["nvcc", "-std=c++20", f"-arch={arch}", "-shared", "-Xcompiler=-fPIC"]
        command += [f"-I{CONFIGS / 'operations'}", f"-I{CONFIGS / 'kernels/include'}"]
        command += [str(source), "-o", str(library)]
        subprocess.run(command, check=True)
        self._launch = ctypes.CDLL(str(library)).launch
        self._launch.restype = ctypes.c_char_p

    def run(self, blocks: int, tensors: Sequence[Any], scalars: Sequence[Any]) -> None:
        """Its arguments are the tensors, where None is a null pointer, and then ctypes values."""
        pointers = [ctypes.c_void_p(None if t is None else t.data_ptr()) for t in tensors]
        arguments = [*pointers, *scalars]
        addresses = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        if error := self._launch(addresses, min(blocks, 2**20)):
            raise SystemExit(f"the reference failed: {error.decode()}")


def uniform(type_name: str, limit: float, *shape: int) -> Any:
    return torch.empty(shape, device=DEVICE).uniform_(-limit, limit).to(DTYPES[type_name])


def error_ratio(got: Any, exact: Any) -> float:
    """The largest error, over that of rounding the exact result to the output's type."""
    allowed = 0.5
    if got.is_floating_point():
        facts = torch.finfo(got.dtype)
        allowed = 0.501 * facts.eps * exact.abs().clamp(min=facts.tiny) + 1e-11
    return float(((got.double() - exact).abs() / allowed).nan_to_num(math.inf).max())


@dataclass
class Check:
    family: str
    outputs: Sequence[str]
    macros: Callable[[Problem], dict[str, str]]
    error_ratios: Callable[[Reference, Problem], Sequence[float]]
    """One for each output, on random inputs."""

    def main(self, description: str | None) -> int:
        parser = harness.parser(description)
        parser.add_argument("lists", type=Path, nargs="+", help=f"lists of {self.family} problems")
        options = parser.parse_args()
        problems = self._read_problems(options.ksweep, options.lists)
        print(f"PyTorch {torch.__version__} on {harness.describe_machine(options.ksweep)}")
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
            builds = {
                text: pool.submit(Reference, self.family, text, Path(folder))
                for text in set(map(self._preamble, problems))
            }
            heads = " ".join(f"{name:>6}" for name in self.outputs)
            print(f"{heads}  (the largest error, over that of rounding to the output's type)")
            agreed = sum(self._agrees(builds[self._preamble(p)].result(), p) for p in problems)
        target = f"the reference agrees with PyTorch on every problem ({agreed} of {len(problems)})"
        return 0 if harness.verdict(agreed == len(problems), target) else 1

    def _preamble(self, problem: Problem) -> str:
        return "".join(f"#define {name} {body}\n" for name, body in self.macros(problem).items())

    def _agrees(self, reference: Reference, problem: Problem) -> bool:
        ratios = self.error_ratios(reference, problem)
        values = [f"{name}={value}" for name, value in problem.items() if value is not False]
        print(*(f"{ratio:6.3g}" for ratio in ratios), "", *values, flush=True)
        return max(ratios) <= 1

    def _read_problems(self, ksweep: Path, lists: list[Path]) -> list[Problem]:
        command = [str(ksweep), "problems", "--json", *map(str, lists)]
        listing = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if listing.returncode != 0:
            raise SystemExit(listing.returncode)
        items = json.loads(listing.stdout)
        problems = [item["problem"] for item in items if item["family"] == self.family]
        if not problems:
            raise SystemExit(f"the lists hold no {self.family} problem")
        return problems

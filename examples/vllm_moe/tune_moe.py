#!/usr/bin/env python3
"""Tunes the installed vLLM's fused MoE kernel, and writes the file that vLLM and SGLang load.

The default shapes are Mixtral 8x7B's on two GPUs. Weights have 16 bits.
"""

import argparse
import json
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl

import ksweep

TOKENS = [1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 1536, 2048, 3072, 4096]
# The values that vLLM's own tuner tries.
CONFIGS = {
    "BLOCK_SIZE_M": [16, 32, 64, 128, 256],
    "BLOCK_SIZE_N": [32, 64, 128, 256],
    "BLOCK_SIZE_K": [64, 128, 256],
    "GROUP_SIZE_M": [1, 16, 32, 64],
    "num_warps": [4, 8],
    "num_stages": [2, 3, 4, 5],
}


def route(routes: Any, tokens: int, experts: int, top_k: int) -> None:
    """Gives each token different experts, at random."""
    scores = torch.rand(tokens, experts, generator=torch.Generator().manual_seed(tokens))
    routes.copy_(scores.topk(top_k).indices)


@triton.jit  # type: ignore[misc]
def group_routes(  # type: ignore[no-untyped-def]
    routes, grouped, block_experts, padded, count, BINS: tl.constexpr, BLOCK: tl.constexpr
):
    """Lists one expert's routes in whole blocks, as vLLM's `moe_align_block_size` does."""
    expert, step = tl.program_id(0), tl.arange(0, 1024)
    counts = tl.zeros((BINS,), tl.int32)
    for start in range(0, count, 1024):
        inside = start + step < count
        counts += tl.histogram(tl.load(routes + start + step, inside), BINS, inside)
    blocks, bins = (counts + BLOCK - 1) // BLOCK, tl.arange(0, BINS)
    tl.store(padded, tl.sum(blocks) * BLOCK)
    first, end = tl.sum(tl.where(bins < expert, blocks, 0)), tl.sum(blocks * (bins <= expert))
    for block in range(first, end):
        tl.store(block_experts + block, expert)
    place = first * BLOCK
    for start in range(0, count, 1024):
        own = tl.load(routes + start + step, start + step < count, -1) == expert
        tl.store(grouped + place + tl.cumsum(own.to(tl.int32)) - 1, start + step, own)
        place += tl.sum(own.to(tl.int32))
    tl.store(grouped + place + step, count, place + step < end * BLOCK)


def reference(
    x: Any, w1: Any, up: Any, middle: Any, w2: Any, down: Any, routes: Any, gates: Any
) -> None:
    for expert in range(len(w1)):
        token, slot = torch.where(routes == expert)
        up[token, slot] = (x[token].float() @ w1[expert].float().T).to(up.dtype)
        product = middle[token, slot].float() @ w2[expert].float().T
        down[token, slot] = (product * gates[token, slot, None]).to(down.dtype)


def product(kernel: Any, buffers: str, n: str, k: str, is_last: bool, naive: bool) -> Any:
    """One of a layer's two launches, with the arguments that vLLM passes."""
    a, b, c = buffers.split()
    arguments = {
        "a_ptr": a,
        "b_ptr": b,
        "c_ptr": c,
        "topk_weights_ptr": "gates",
        "expert_ids_ptr": "routes" if naive else "block_experts",
        "num_tokens_post_padded_ptr": "padded",
    } | ({} if naive else {"sorted_token_ids_ptr": "grouped"})
    rows = "count * BLOCK_SIZE_M" if naive else "capacity"
    sizes = {"N": n, "K": k, "EM": rows, "num_valid_tokens": "count"}
    strides = {"am": k, "ak": 1, "be": f"{n} * {k}", "bk": 1, "bn": k, "cm": n, "cn": 1}
    for name in kernel.arg_names:
        if name.startswith("stride_"):
            sizes[name] = str(strides.get(name.removeprefix("stride_"), 0))
    arguments |= {name: f"i64({size})" for name, size in sizes.items()}
    # The other parameters are for quantised weights and biases.
    constants: dict[str, object] = {
        name: "'None'" if name.endswith("_ptr") else 0
        for name in kernel.arg_names
        if name not in arguments
    }
    constants |= {name: name for name in CONFIGS}
    known = {
        "SPLIT_K": 1,
        "MUL_ROUTED_WEIGHT": is_last,
        "top_k": 1 if is_last else "top_k",
        "compute_type": "'tl.bfloat16' if type == 'bf16' else 'tl.float16'",
        "naive_block_assignment": naive,
    }
    constants |= {name: value for name, value in known.items() if name in constants}
    return {
        "triton": kernel,
        "when": "naive" if naive else "not naive",
        "grid": f"ceil_div({rows}, BLOCK_SIZE_M) * ceil_div({n}, BLOCK_SIZE_N)",
        "args": [arguments[name] for name in kernel.arg_names if name in arguments],
        "constants": constants,
    }


def manifest(kernel: Any, problem: dict[str, Any]) -> dict[str, Any]:
    def tensor(role: str, *shape: str, **more: object) -> dict[str, object]:
        return {"type": "type", "role": role, "shape": shape, **more}

    def indices(size: str) -> dict[str, object]:
        return {"type": "i32", "role": "scratch", "size": size, "init": 0}

    has_naive = "naive_block_assignment" in kernel.arg_names
    grouping = {
        "triton": group_routes,
        "timed": False,
        "grid": "experts",
        "args": ["routes", "grouped", "block_experts", "padded", "i32(count)"],
        "constants": {"BINS": "max(32, 2 ** int(log2(2 * experts - 1)))", "BLOCK": "BLOCK_SIZE_M"},
    }
    products = [
        product(kernel, *launch, naive)
        for naive in ([False, True] if has_naive else [False])
        for launch in (
            ("x w1 up", "2 * n", "hidden", False),
            ("middle w2 down", "hidden", "n", True),
        )
    ]
    return {
        "name": "vllm_moe",
        "flops": "6 * count * hidden * n",
        "sizes": ["tokens"],
        # The other tiles cannot fit in shared memory, and they take longest to compile.
        "constraints": [
            "2 * (num_stages - 1) * (BLOCK_SIZE_M + BLOCK_SIZE_N) * BLOCK_SIZE_K"
            " <= device.max_shared_bytes",
        ],
        "problem": problem,
        "tune": CONFIGS,
        "derived": {
            "count": "tokens * top_k",
            "naive": "4 * count <= experts" if has_naive else False,
            "capacity": "min(count + experts * (BLOCK_SIZE_M - 1), count * BLOCK_SIZE_M)",
        },
        "buffers": {
            "x": tensor("in", "tokens", "hidden"),
            "w1": tensor("in", "experts", "2 * n", "hidden"),
            "up": tensor("out", "tokens", "top_k", "2 * n", reduction="hidden"),
            "middle": tensor("in", "tokens", "top_k", "n"),
            "w2": tensor("in", "experts", "hidden", "n"),
            "down": tensor("out", "tokens", "top_k", "hidden", reduction="n"),
            "routes": tensor("in", "tokens", "top_k", type="i32", init={"callable": route}),
            "gates": tensor("in", "tokens", "top_k", type="f32", init={"min": 0, "max": 1}),
            "grouped": indices("capacity"),
            "block_experts": indices("ceil_div(capacity, BLOCK_SIZE_M)"),
            "padded": indices("1") | {"init": "count * BLOCK_SIZE_M"},
        },
        "launch": [grouping | {"when": "not naive"}, *products],
        "reference": [reference],
    }


def write_configs(results: ksweep.Results, folder: Path) -> Path:
    """vLLM takes the entry of the nearest token count."""
    winners = sorted((row for row in results.records if row["winner"]), key=lambda r: r["tokens"])
    if not winners:
        raise SystemExit(results.text())
    first = winners[0]
    device = "NVIDIA H200" if "H200" in first["device"].split() else first["device"]
    name = f"E={first['experts']},N={first['n']},device_name={device.replace(' ', '_')}.json"
    configs = {row["tokens"]: {key: row[key] for key in CONFIGS} for row in winners}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(configs, indent=4) + "\n")
    return folder / name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experts", type=int, default=8)
    parser.add_argument("--top-k", type=int, default=2)
    parser.add_argument("--hidden", type=int, default=4096)
    parser.add_argument("-n", type=int, default=7168, help="the intermediate size on one GPU")
    parser.add_argument("--type", choices=["bf16", "f16"], default="bf16")
    parser.add_argument("--tokens", type=int, nargs="+", default=TOKENS)
    parser.add_argument("--time", default="4m", help="the budget; 0 tries every config")
    parser.add_argument("--gpus", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("moe_configs"))
    parser.add_argument("-o", "--output", help="the result file; the same command resumes it")
    given = parser.parse_args()
    names = ("experts", "top_k", "hidden", "n", "type")
    problem = {name: getattr(given, name) for name in names}
    kernel = import_module("vllm.model_executor.layers.fused_moe.fused_moe").fused_moe_kernel
    search = {} if given.time == "0" else {"strategy": "model", "time": given.time}
    results = ksweep.run(
        manifest(kernel, problem | {"tokens": given.tokens}),
        given.output or "_".join(["moe", *map(str, problem.values())]) + ".h5",
        gpus=given.gpus,
        samples=18,
        **search,
    )
    print(results.text())
    print(f"Wrote {write_configs(results, given.folder)}")
    print(f"For vLLM, set VLLM_TUNED_CONFIG_FOLDER={given.folder.absolute()}")


if __name__ == "__main__":
    main()

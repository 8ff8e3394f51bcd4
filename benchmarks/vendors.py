"""Times NVIDIA's kernels through PyTorch, with ksweep's gate and cold cache."""

import math
import statistics
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
SAMPLES = 24
GATE_CYCLES = 1_500_000

Problem = dict[str, Any]

torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.benchmark_limit = 0  # All algorithms, not the first ten.


def time_us(call: Callable[[], object]) -> float:
    """Behind a gate, with the cache flushed before each sample. The launch is included."""
    zeros = torch.zeros(3 * torch.cuda.get_device_properties(0).L2_cache_size // 4, device="cuda")
    zeros.sum()
    call()
    samples = []
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(SAMPLES):
        torch.cuda._sleep(GATE_CYCLES)
        zeros.sum()
        start.record()
        call()
        stop.record()
        torch.cuda.synchronize()
        samples.append(1000 * start.elapsed_time(stop))
    return float(statistics.median(samples))


def random(problem: Problem, *shape: int) -> Any:
    if problem["type"] == "i8":
        return torch.randint(-128, 128, shape, dtype=torch.int8, device="cuda")
    return torch.empty(shape, dtype=DTYPES[problem["type"]], device="cuda").uniform_(-1, 1)


def gemm_us(p: Problem) -> float:
    """NaN where PyTorch has no such product."""
    batch, m, n, k = p["batch"], p["m"], p["n"], p["k"]
    a = random(p, batch, k, m).mT if p["trans_a"] else random(p, batch, m, k)
    b = random(p, batch, n, k).mT if p["trans_b"] else random(p, batch, k, n)
    if batch == 1:
        a, b = a[0], b[0]
    product = torch._int_mm if p["type"] == "i8" else torch.matmul
    try:
        c = product(a, b)
    except RuntimeError:
        return math.nan
    return time_us(lambda: product(a, b, out=c))


def attention_us(p: Problem, backend: SDPBackend) -> float:
    """In the back end's own layout, whatever the problem's is. NaN where it does not apply."""
    q = random(p, p["batch"], p["heads_q"], p["seq_len_q"], p["head_dim_qk"])
    k = random(p, p["batch"], p["heads_kv"], p["seq_len_k"], p["head_dim_qk"])
    v = random(p, p["batch"], p["heads_kv"], p["seq_len_k"], p["head_dim_v"])
    options = {"is_causal": p["causal"], "enable_gqa": p["heads_q"] != p["heads_kv"]}
    if p["with_scale"] or p["with_bias"] or p["kv_cache"]:
        return math.nan
    with sdpa_kernel(backend), warnings.catch_warnings(action="ignore"):
        try:
            attend = torch.nn.functional.scaled_dot_product_attention
            return time_us(lambda: attend(q, k, v, **options))
        except RuntimeError:
            return math.nan


def flash_us(problem: Problem) -> float:
    return attention_us(problem, SDPBackend.FLASH_ATTENTION)


def cudnn_attention_us(problem: Problem) -> float:
    return attention_us(problem, SDPBackend.CUDNN_ATTENTION)


def conv_us(p: Problem) -> float:
    """In two dimensions, with the channels last, by the algorithm that cuDNN finds fastest."""
    if any(p[f"pad_left_{axis}"] != p[f"pad_right_{axis}"] for axis in "hw"):
        return math.nan  # PyTorch pads both sides alike.
    groups = p["groups"]
    x = random(p, p["batch"], p["in_h"], p["in_w"], groups * p["c"]).permute(0, 3, 1, 2)
    w = random(p, groups * p["k"], p["filter_h"], p["filter_w"], p["c"]).permute(0, 3, 1, 2)
    shape = [[p[f"{name}_h"], p[f"{name}_w"]] for name in ("stride", "pad_left", "dilation")]
    options = [*shape, False, [0, 0], groups]
    if p["direction"] == "forward":
        return time_us(lambda: torch.convolution(x, w, None, *options))
    y = torch.convolution(x, w, None, *options).uniform_(-1, 1)
    wanted = [p["direction"] == "backward_data", p["direction"] == "backward_weight", False]
    return time_us(lambda: torch.ops.aten.convolution_backward(y, x, w, None, *options, wanted))

"""PyTorch programs with random weights, which know nothing of ksweep.

`models.py NAME` runs a few steps. With `--turns` it waits for a first request on its standard
input, builds the model, and answers that request and the rest.
"""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

Step = Callable[[], list[torch.Tensor]]
RECORDED_STEPS = 3
PRODUCTS = {"aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::_scaled_mm"}


def built(name: str, dtype: torch.dtype, config: str, **settings: Any) -> Any:
    with torch.device("cuda"):
        return getattr(transformers, name)(getattr(transformers, config)(**settings)).to(dtype)


def tokens(batch: int, length: int) -> torch.Tensor:
    return torch.randint(0, 30000, (batch, length), device="cuda")


def llama_steps() -> Step:
    model = built(
        "LlamaForCausalLM",
        torch.bfloat16,
        "LlamaConfig",
        hidden_size=4096,
        intermediate_size=14336,
        num_hidden_layers=4,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=128256,
    ).eval()
    inputs = [tokens(1, 1), tokens(16, 1), tokens(96, 1), tokens(1, 300), tokens(1, 2048)]
    torch.set_grad_enabled(False)
    return lambda: [model(x, logits_to_keep=1).logits for x in inputs]


def gpt2_training() -> Step:
    model = built("GPT2LMHeadModel", torch.bfloat16, "GPT2Config", n_layer=4)
    x = tokens(8, 1024)

    def step() -> list[torch.Tensor]:
        output = model(x, labels=x)
        output.loss.backward()
        return [output.loss, output.logits, *(weight.grad for weight in model.parameters())]

    return step


def bert_tf32() -> Step:
    torch.backends.cuda.matmul.allow_tf32 = True
    model = built("BertModel", torch.float32, "BertConfig", num_hidden_layers=4).eval()
    x = tokens(16, 384)
    torch.set_grad_enabled(False)
    return lambda: [model(x).last_hidden_state]


def fp8_linears() -> Step:
    one = torch.ones((), device="cuda")
    pairs = [
        [torch.randn(rows, k, device="cuda").to(torch.float8_e4m3fn) for rows in (m, n)]
        for m in (16, 2048)
        for n, k in ((6144, 4096), (28672, 4096), (4096, 14336))
    ]
    return lambda: [torch._scaled_mm(a, b.T, one, one, out_dtype=torch.bfloat16) for a, b in pairs]


def encoder(width: int, heads: int, dtype: torch.dtype) -> torch.nn.Module:
    layers = [
        torch.nn.TransformerEncoderLayer(width, heads, 4 * width, dropout=0, batch_first=True)
        for _ in range(4)
    ]
    return torch.nn.Sequential(*layers).to("cuda", dtype)


def encoder_in_graph() -> Step:
    """An image encoder with a head of 21,843 classes, replayed as a CUDA graph."""
    head = torch.nn.Linear(1024, 21843, device="cuda", dtype=torch.float16)
    model = torch.nn.Sequential(encoder(1024, 16, torch.float16), head)
    x = torch.randn(2, 197, 1024, device="cuda", dtype=torch.float16)
    torch.set_grad_enabled(False)
    model(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = model(x)

    def step() -> list[torch.Tensor]:
        graph.replay()
        return [output]

    return step


def compiled_mlp() -> Step:
    """A training step of a recommender's top layers, under torch.compile."""
    widths = [3456, 4096, 2048, 1024, 1000]
    layers: list[torch.nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.GELU()]
    model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16)
    compiled = torch.compile(model)
    x = torch.randn(6000, widths[0], device="cuda", dtype=torch.bfloat16)

    def step() -> list[torch.Tensor]:
        model.zero_grad()
        output = compiled(x)
        output.square().sum().backward()
        return [output, *(weight.grad for weight in model.parameters())]

    return step


def wall_us(step: Step) -> float:
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - start)


def device_us(step: Step) -> tuple[float, float]:
    """The time of all kernels, and of those that PyTorch's matrix products launch."""
    with torch.profiler.profile() as profile:
        wall_us(step)
    events = profile.key_averages()
    on_device = torch.autograd.DeviceType.CUDA
    return (
        sum(each.self_device_time_total for each in events if each.device_type == on_device),
        sum(each.self_device_time_total for each in events if each.key in PRODUCTS),
    )


def difference(own: list[torch.Tensor], file: str) -> list[float]:
    """The largest difference of two elements, over the largest of their row and of their tensor."""
    shares = []
    for a, b in zip(own, torch.load(file), strict=True):
        gaps = torch.atleast_1d(a.float() - b.float()).abs().amax(-1)
        sizes = torch.atleast_1d(b.float()).abs().amax(-1)
        shares.append([torch.where(gaps == 0, 0, gaps / by).max() for by in (sizes, sizes.max())])
    return [float(share) for share in torch.tensor(shares).amax(0)]


def pin(cores: list[int]) -> None:
    """Programs that are compared get the same cores, since a step may wait for the host."""
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)


def take_turns(build: Callable[[], Step]) -> None:
    requests = itertools.chain([sys.stdin.readline()], sys.stdin)
    step = build()
    first = [tensor.detach().clone() for tensor in step()]
    actions: dict[str, Callable[..., object]] = {
        "wall": lambda steps: [wall_us(step) for _ in range(steps)],
        "pin": pin,
        "device": lambda: device_us(step),
        "save": lambda file: torch.save(first, file),
        "compare": lambda file: difference(first, file),
    }
    for line in requests:
        action, *arguments = json.loads(line)
        print(json.dumps(actions[action](*arguments)), flush=True)


def main() -> None:
    torch.manual_seed(0)
    build = globals()[sys.argv[1]]
    if "--turns" in sys.argv:
        take_turns(build)
    else:
        step = build()
        for _ in range(RECORDED_STEPS):
            wall_us(step)


if __name__ == "__main__":
    main()

"""Records one call of a kernel: its data, and its arguments and grid in each config."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import torch

from ksweep._program import Error
from ksweep._triton.access import access_of
from ksweep._triton.snapshot import Snapshot, is_descriptor

# A context and the check kernels' buffers take about this much of the GPU.
EXECUTOR_BYTES = 2**30


@dataclass
class Launch:
    config: Any
    values: dict[str, Any]
    """Every argument and option, by name."""
    grid: tuple[int, ...]
    prepared: dict[str, int]
    """For each buffer that the config's hook changes, which of the call's `prepared` it becomes."""


def layers_of(tuner: Any) -> list[Any]:
    """What an autotuner wraps: any heuristics, and last the kernel."""
    layers = [tuner.fn]
    while hasattr(layers[-1].fn, "arg_names"):
        layers.append(layers[-1].fn)
    return layers


class Call:
    # Tensors that are made in inference mode do not count their changes.
    @torch.inference_mode(False)  # type: ignore[misc]
    def __init__(
        self, tuner: Any, arguments: dict[str, Any], grid: Any, configs: list[Any]
    ) -> None:
        self.settings = tuner.settings
        *heuristics, self.kernel = layers_of(tuner)
        self.sizes = {
            name: arguments[name] for name in tuner.keys if type(arguments.get(name)) is int
        }
        access = access_of(self.kernel)
        written = access.writes | {*self.settings.updated, *self.settings.scratch}
        read = access.reads | set(self.settings.updated)
        self.snapshot = Snapshot(arguments, written)
        self.roles: dict[str, str] = {}
        for buffer in self.snapshot.buffers:
            names = set(buffer.offsets)
            role = "in" if not names & written else "inout" if names & read else "out"
            self.roles[buffer.name] = "mutable" if names & set(self.settings.scratch) else role
            # An output may hold the right answer already, from an earlier call.
            buffer.flat.view(torch.uint8).zero_() if role == "out" else buffer.zero_nans()
        if not any(role in ("out", "inout") for role in self.roles.values()):
            raise Error("no tensor that the kernel writes was found; name one under restore_value")
        # The hooks get the copies, so the application's tensors stay as they are.
        on_host = self.snapshot.on_host()
        for name in tuner.reset_to_zero:
            if name in self.snapshot.tensors:
                on_host[name].zero_()
        self.prepared: list[Any] = []
        has_hooks = any(config.pre_hook for config in configs)
        self._clean = [buffer.flat.clone() for buffer in self.snapshot.buffers if has_hooks]
        self.launches = [self._launch(config, on_host, heuristics, grid) for config in configs]
        self._clean = []
        self._share_prepared()
        if tuner.user_defined_pre_hook:
            tuner.pre_hook(on_host | configs[0].all_kwargs())
        self.expected: dict[str, Any] = {}
        if self.settings.reference:
            self._call_reference(written)
        # The executor does not need the application's tensors, which may be freed before it runs.
        self.snapshot.arguments = self.snapshot.tensors = {}

    def _launch(
        self, config: Any, on_host: dict[str, Any], heuristics: list[Any], grid: Any
    ) -> Launch:
        arguments = self.snapshot.arguments
        if conflicts := arguments.keys() & config.kwargs.keys():
            raise Error(f"{conflicts.pop()} is both an argument of the call and part of a config")
        prepared = self._run_hook(config, on_host) if config.pre_hook else {}
        descriptors = {name: copy.copy(v) for name, v in on_host.items() if is_descriptor(v)}
        for descriptor in descriptors.values():
            descriptor.block_shape = list(descriptor.block_shape)
        values = {**arguments, **descriptors, **config.all_kwargs()}
        for layer in heuristics:
            for name, heuristic in layer.values.items():
                values[name] = heuristic(values)
        for name, parameter in inspect.signature(self.kernel.fn).parameters.items():
            if name not in values and parameter.default is parameter.empty:
                raise Error(f"the call gives no {name}, and neither does the config {config}")
            values.setdefault(name, parameter.default)
        sides = tuple(map(int, grid(values) if callable(grid) else grid))
        tensors = dict.fromkeys(self.snapshot.tensors.keys() - descriptors.keys())
        return Launch(config, values | tensors, (*sides, 1, 1)[:3], prepared)

    def _run_hook(self, config: Any, on_host: dict[str, Any]) -> dict[str, int]:
        """Leaves the buffers as they were, since other configs may have another hook or none."""
        buffers = self.snapshot.buffers
        versions = [buffer.flat._version for buffer in buffers]
        config.pre_hook(on_host | config.all_kwargs())
        changed = {}
        for buffer, version, clean in zip(buffers, versions, self._clean, strict=True):
            if buffer.flat._version == version:
                continue
            data = buffer.flat.view(torch.uint8)
            same = (number for number, known in enumerate(self.prepared) if known.equal(data))
            changed[buffer.name] = next(same, len(self.prepared))
            if changed[buffer.name] == len(self.prepared):
                self.prepared.append(data.clone())
            buffer.flat.copy_(clean)
        return changed

    def _share_prepared(self) -> None:
        """What all hooks make of a buffer becomes its data."""
        for buffer in self.snapshot.buffers:
            kinds = {each.prepared.get(buffer.name) for each in self.launches}
            if len(kinds) > 1 and self.roles[buffer.name] == "in":
                self.roles[buffer.name] = "mutable"
            elif len(kinds) == 1 and (kind := kinds.pop()) is not None:
                buffer.flat.view(torch.uint8).copy_(self.prepared[kind])
                for each in self.launches:
                    del each.prepared[buffer.name]

    def _call_reference(self, written: set[str]) -> None:
        buffers, tensors = self.snapshot.buffers, self.snapshot.tensors
        flats = [buffer.flat.to(tensors[buffer.name].device, copy=True) for buffer in buffers]
        views = self.snapshot.views(flats)
        known = self.launches[0].values | views
        parameters = inspect.signature(self.settings.reference).parameters.values()
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
            known = {p.name: known[p.name] for p in parameters if p.name in known}
        with torch.no_grad():
            answers = self.settings.reference(**known)
        outputs = [b for b in buffers if self.roles[b.name] in ("out", "inout")]
        if answers is not None and not isinstance(answers, dict):
            arrays = list(answers) if isinstance(answers, tuple | list) else [answers]
            names = [
                name for name in tensors if name in written and name not in self.settings.scratch
            ]
            if len(arrays) != len(names):
                raise Error(
                    f"the kernel may write {', '.join(names)}, so the reference must return a dict"
                )
            answers = dict(zip(names, arrays, strict=True))
        for name, answer in (answers or {}).items():
            if not any(name in buffer.offsets for buffer in outputs):
                raise Error(f"the reference returns {name}, which the kernel does not write")
            views[name].copy_(torch.as_tensor(answer).detach().reshape(views[name].shape))
        for buffer, flat in zip(buffers, flats, strict=True):
            if all(buffer is not output for output in outputs):
                continue
            if answers is None or answers.keys() & buffer.offsets.keys():
                self.expected[buffer.name] = flat.cpu()
            else:
                self.roles[buffer.name] = "mutable"

    def require_memory(self, device: int) -> None:
        """The executor holds two copies of each buffer, and three of an output."""
        copies = {"in": 2, "mutable": 2, "out": 3, "inout": 3}
        sizes = (copies[self.roles[b.name]] * b.flat.nbytes for b in self.snapshot.buffers)
        needed = EXECUTOR_BYTES + sum(sizes)
        if torch.cuda.mem_get_info(device)[0] < needed:
            torch.cuda.empty_cache()
        if (free := torch.cuda.mem_get_info(device)[0]) < needed:
            raise Error(
                f"tuning needs {needed / 2**30:.1f} GiB of the GPU's memory for copies of the "
                f"tensors, but {free / 2**30:.1f} GiB are free; tune this shape ahead of time"
            )

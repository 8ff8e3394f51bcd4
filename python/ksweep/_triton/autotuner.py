"""The object that `autotune` puts around a kernel."""

import os
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import triton
from triton.runtime import autotuner

from ksweep._identity import digest, identity_of
from ksweep._manifest import family_name
from ksweep._program import Error, StrPath, only_gpu
from ksweep._server import server
from ksweep._sources import Sources
from ksweep._sweeps import Gpus, ranks_for
from ksweep._triton.call import Call, layers_of
from ksweep._triton.family import Family, describe, name_of
from ksweep._triton.settings import Settings
from ksweep._triton.snapshot import tensor_in
from ksweep._triton.sweep import Sweep, Winner
from ksweep._triton.winners import Entry

HOST = "host CPU"
MOST_ATTEMPTS = 3
# Sweeps at the same time would disturb each other's timings.
TUNING = threading.RLock()


def device_of(arguments: dict[str, Any]) -> tuple[str, str]:
    """The back end and the device's name. Tensors on the CPU go to Triton's interpreter."""
    if not any(getattr(tensor_in(value), "is_cuda", False) for value in arguments.values()):
        return "host", HOST
    return "hip" if torch.version.hip else "cuda", torch.cuda.get_device_name()


def prepare_launching() -> None:
    """Triton's first launch hashes its library and builds a helper, which takes a second."""
    with suppress(Exception):
        import_module("triton.runtime.cache").triton_key()
        triton.runtime.driver.active.get_current_target()


class Autotuner(autotuner.Autotuner):  # type: ignore[misc]
    """Triton's class prunes the configs, and lets `torch.compile` recognise the kernel."""

    def set_up(self, settings: Settings) -> None:
        self.settings = settings
        self.best_result: Winner | None = None
        """How the last key that was new to this process has got its winner."""
        self._attempts: Counter[object] = Counter()
        self._key_places = [(self.arg_names.index(n), n) for n in self.keys if n in self.arg_names]
        self._recorded: dict[Path, tuple[Entry, Call, tuple[str, str]]] | None = None

    def run(self, *args: Any, **kwargs: Any) -> Any:
        key = [
            args[place] if place < len(args) else kwargs.get(name)
            for place, name in self._key_places
        ]
        key += [value.dtype for value in (*args, *kwargs.values()) if hasattr(value, "dtype")]
        config = self.cache.get(tuple(key)) if self._recorded is None else None
        if config is None:
            with TUNING:
                config = self._choose(tuple(key), args, kwargs)
            if config is None:
                return None
        self.best_config = config
        chosen = config.all_kwargs()
        if config.pre_hook is not None:
            config.pre_hook({**dict(zip(self.arg_names, args, strict=False)), **kwargs, **chosen})
        return self.fn.run(*args, **kwargs, **chosen)

    @contextmanager
    def ahead_of_time(
        self, output: StrPath, *, gpus: Gpus = 1, progress: bool = True, **options: object
    ) -> Iterator[None]:
        """Records this kernel's calls in place of running them, and at the end sweeps them all.

        Under mpirun or srun every rank must make the same calls. The options are those of `run`.
        """
        recorded = self._recorded = {}
        try:
            yield
        finally:
            self._recorded = None
        if not recorded:
            raise Error(f"{self.base_fn.__name__} was not called")
        entries, calls, devices = zip(*recorded.values(), strict=True)
        backend, device = devices[0]
        if backend != "host":
            torch.cuda.empty_cache()
        with server(ranks_for(gpus, backend), alone=False) as (lent, folder):
            sweep = Sweep(
                Family(calls, digest([e.path.name for e in entries])),
                lent,
                folder,
                Path(output).absolute(),
            )
            winners = sweep.run(device, progress, {"backend": backend, **options})
            for entry, winner in zip(entries, winners, strict=True):
                self._keep(entry, winner, folder)
        self.cache.clear()

    def _choose(self, key: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Gives None for a call that is only recorded."""
        if len(self.configs) == 1 and not self.settings.reference and self._recorded is None:
            return self.cache.setdefault(key, self.configs[0])
        self.nargs: dict[str, Any] | None = dict(zip(self.arg_names, args, strict=False))
        configs = self.prune_configs(kwargs)
        arguments = {n: v for n, v in (self.nargs | kwargs).items() if n not in ("grid", "warmup")}
        self.nargs = None
        by_description = {describe(config): config for config in configs}
        backend, device = device_of(arguments)
        entry = self._entry(arguments, device, list(by_description))
        if self._recorded is not None:
            if entry.path not in self._recorded:
                call = Call(self, arguments, kwargs["grid"], configs)
                self._recorded[entry.path] = (entry, call, (backend, device))
            return None
        winner = entry.load()
        if winner is None or winner.config not in by_description:
            if backend != "host" and torch.cuda.is_current_stream_capturing():
                raise Error(
                    "a kernel cannot be tuned while a graph is captured; call it once before"
                )
            started_s = time.perf_counter()
            call = Call(self, arguments, kwargs["grid"], configs)
            if all(0 in launch.grid for launch in call.launches):
                return configs[0]
            winner = self._tune(entry, call, backend, device)
            self.bench_time = time.perf_counter() - started_s
            if os.environ.get("TRITON_PRINT_AUTOTUNING") == "1":
                print(f"ksweep tuned {self.base_fn.__name__} in {self.bench_time:.2f} s: {winner}")
        self.best_result, config = winner, by_description[winner.config]
        # A later call's data may prove more, as after a warm-up on zeros.
        self._attempts[key] += 1
        if winner.checked_against != "nothing" or self._attempts[key] >= MOST_ATTEMPTS:
            self.cache[key] = config
        self.pre_hook(arguments | config.all_kwargs(), reset_only=True)
        return config

    def _tune(self, entry: Entry, call: Call, backend: str, device: str) -> Winner:
        on_gpu = backend != "host"
        variables = only_gpu(torch.cuda.current_device()) if on_gpu else {}
        helper = threading.Thread(target=prepare_launching if on_gpu else None)
        if on_gpu:
            # The application's queued work would disturb the timings.
            torch.cuda.synchronize()
            call.require_memory(torch.cuda.current_device())
        with server(ranks_for(1, None), alone=True, variables=variables) as (lent, folder):
            helper.start()
            output = folder / "results.h5"
            try:
                (winner,) = Sweep(Family([call], ""), lent, folder, output).run(
                    device, False, {"backend": backend}
                )
            except Error as error:
                kept = entry.keep_results(output) if output.exists() else ""
                raise Error(
                    f"{self.base_fn.__name__}: {error}"
                    + (f"\nSee: ksweep show {kept}" if kept else "")
                ) from None
            finally:
                helper.join()
            winner.result_file = entry.keep_results(output)
            self._keep(entry, winner, folder)
        return winner

    def _keep(self, entry: Entry, winner: Winner, folder: Path) -> None:
        name, see = self.base_fn.__name__, f"see: ksweep show {winner.result_file}"
        if winner.failures:
            warnings.warn(
                f"{name}: {winner.failures} of {winner.trials} configs failed; {see}", stacklevel=2
            )
        if winner.checked_against == "nothing":
            warnings.warn(
                f"{name}: the checks prove nothing, so the first config is used; {see}",
                stacklevel=2,
            )
        else:
            entry.store(winner, folder)

    def _entry(self, arguments: dict[str, Any], device: str, configs: list[str]) -> Entry:
        tensors = {
            name: t for name, value in arguments.items() if (t := tensor_in(value)) is not None
        }
        key = [(name, name_of(arguments.get(name))) for name in self.keys if name not in tensors]
        types = sorted((name, str(tensor.dtype)) for name, tensor in tensors.items())
        identity = (self._identity, device, key, types, configs)
        return Entry(family_name(self.base_fn.__name__), identity)

    @cached_property
    def _identity(self) -> object:
        """What a winner depends on besides the call. The kernel's place in its file is no part."""
        *heuristics, kernel = layers_of(self)
        sources = Sources()
        sources.code(kernel, [])
        hooks = [config.pre_hook for config in self.configs]
        hooks.append(self.pre_hook if self.user_defined_pre_hook else None)
        functions = [[layer.values for layer in heuristics], hooks, vars(self.settings)]
        return sources.fingerprint(), triton.__version__, identity_of(functions), self.reset_to_zero

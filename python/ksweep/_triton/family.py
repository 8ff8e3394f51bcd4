"""Makes one family from recorded calls of a kernel. Each call is a problem."""

import inspect
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from ksweep._arrays import bytes_of
from ksweep._caller import Caller
from ksweep._manifest import family_name
from ksweep._program import Error
from ksweep._sources import Sources, needs_source
from ksweep._table import ConfigTable, choice, plain_values, safe_name
from ksweep._triton.call import Call, Launch
from ksweep._triton.snapshot import Buffer, is_descriptor, tensor_in

SCALAR_TYPES = {bool: "bool", int: "i64", float: "f64"}
COPY_SOURCE = """__global__ void copy(void* to, const void* from, long long bytes) {
  const long long i = blockIdx.x * 256ll + threadIdx.x;
  if (i < bytes) static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
}
"""


def describe(config: Any) -> str:
    """Names a config in a way that holds from one process to the next."""
    return ", ".join(f"{name}={name_of(value)}" for name, value in config.all_kwargs().items())


def name_of(value: Any) -> str:
    sources = Sources()
    code = sources.code(value, [])
    if not needs_source(value):
        return code
    return f"{value.__name__}@{zlib.crc32(repr(sources.fingerprint()).encode()):08x}"


def scalar_type(values: Sequence[Any]) -> str | None:
    """None unless the manifest can pass them all as arguments of one type."""
    kinds = {type(value) for value in values}
    kind = SCALAR_TYPES.get(kinds.pop()) if len(kinds) == 1 else None
    fits = kind and all(math.isfinite(v) and (kind != "i64" or abs(v) < 2**63) for v in values)
    return kind if fits else None


class Family:
    def __init__(self, calls: Sequence[Call], identity: str) -> None:
        """`identity` stands for what the manifest does not show, such as the reference."""
        self.calls, self.identity = calls, identity
        self.kernel = calls[0].kernel
        self.sources = Sources()
        self.imports: list[str] = []
        self.sources.code(self.kernel, self.imports)
        self.kernel_text = "".join(self.sources.files.values())
        by_id = {id(each.config): each.config for call in calls for each in call.launches}
        described = {key: describe(config) for key, config in by_id.items()}
        distinct = {described[key]: config for key, config in by_id.items()}
        self.configs = list(distinct.values())
        numbers = {description: number for number, description in enumerate(distinct)}
        self.launches = [
            {numbers[described[id(each.config)]]: each for each in call.launches} for call in calls
        ]
        """For each call, by the number of the config."""
        settings = [config.all_kwargs() for config in self.configs]
        names = dict.fromkeys(name for each in settings for name in each)
        self.table = ConfigTable(
            {name: [each.get(name) for each in settings] for name in names}, self.code
        )
        self.kinds: dict[str, list[Any]] = {}
        """The tables of a buffer that differs between calls in more than its size."""
        self.maps: dict[str, Any] = {}
        self.steps = [self._launch(number) for number in range(len(calls))]
        entry = self.sources.entry(self.kernel, self.imports)
        self.prepared: dict[str, Any] = {}
        """The data that hooks give to some configs only, by the name of its buffer."""
        self.steps = [*self._preparations(), *({"triton": entry, **step} for step in self.steps)]
        if self.prepared:
            self.sources.files["prepare.hip"] = COPY_SOURCE

    def code(self, value: object) -> str:
        """Python text for a constant, without what an expression cannot hold."""
        text = self.sources.code(value, self.imports)
        if "\\" not in text and '"' not in text:
            return text
        line = f" = {text}"
        name = next((s.partition(" ")[0] for s in self.imports if s.endswith(line)), None)
        if name is None:
            name = f"constant_{len(self.imports)}"
            self.imports.append(name + line)
        return name

    def caller(self) -> Caller:
        given = {name: bytes_of(data) for name, data in self.prepared.items()}
        for number, call in enumerate(self.calls):
            given |= {
                f"{b.name} {number} {self.identity}": bytes_of(b.flat)
                for b in call.snapshot.buffers
            }
            given |= {f"expected {name} {number}": bytes_of(v) for name, v in call.expected.items()}
        return Caller(given)

    def manifest(self, references: Sequence[int]) -> dict[str, Any]:
        """`references` has the config that each call is checked against, if it has no answers."""
        sizes = [
            name
            for name in self.calls[0].sizes
            if all(name in call.sizes for call in self.calls)
            and safe_name(name) not in self.table.names
        ]
        problem: dict[str, Any] = {"call": list(range(len(self.calls)))}
        for name in sizes:
            problem[safe_name(name)] = {
                "values": choice([c.sizes[name] for c in self.calls], "call")
            }
        rows = [self.table.rows[number] for number in references]
        everyone = range(len(self.configs))
        return {
            "name": family_name(self.kernel.__name__),
            "macros": [],
            "sizes": list(map(safe_name, sizes)),
            "constraints": [
                f"call != {call} or {self.table.expression({n: n in own for n in everyone})}"
                for call, own in enumerate(self.launches)
                if len(own) < len(self.configs)
            ],
            "problem": problem,
            "tune": self.table.tune(),
            "default": {
                name: {"values": choice([row[position] for row in rows], "call")}
                for position, name in enumerate(self.table.names)
            },
            "buffers": self._buffers(),
            "tensor_maps": self.maps,
            "launch": self.steps,
        }

    def _buffers(self) -> dict[str, Any]:
        tables: dict[str, Any] = {}
        sizes: dict[str, list[int]] = {}
        for number, call in enumerate(self.calls):
            for buffer in call.snapshot.buffers:
                name = self._buffer_name(call, buffer)
                tables.setdefault(name, self._buffer(call, buffer))
                sizes.setdefault(name, [-1] * len(self.calls))[number] = buffer.flat.numel()
        for name, table in tables.items():
            table["size"] = choice([max(size, 0) for size in sizes[name]], "call")
            table["when"] = choice([size >= 0 for size in sizes[name]], "call")
        for name, data in self.prepared.items():
            tables[name] = {"type": "u8", "role": "in", "size": len(data), "init": {"given": name}}
            tables[name]["when"] = f"call == {name.rpartition(' ')[2]}"
        return tables

    def _preparations(self) -> Iterator[dict[str, Any]]:
        for number, (call, launches) in enumerate(zip(self.calls, self.launches, strict=True)):
            for buffer, (kind, data) in product(call.snapshot.buffers, enumerate(call.prepared)):
                gets = [each.prepared.get(buffer.name) == kind for each in launches.values()]
                if any(gets):
                    name = f"data {kind} of call {number}"
                    self.prepared[name] = data
                    yield {
                        "source": "prepare.hip",
                        "entry": "copy",
                        "when": f"call == {number} and {self._column(launches, gets)}",
                        "timed": False,
                        "grid": math.ceil(len(data) / 256),
                        "block": 256,
                        "args": [self._buffer_name(call, buffer), name, f"i64({len(data)})"],
                    }

    def _buffer_name(self, call: Call, buffer: Buffer) -> str:
        kinds = self.kinds.setdefault(buffer.name, [])
        if (table := self._buffer(call, buffer)) not in kinds:
            kinds.append(table)
        return buffer.name + "'" * kinds.index(table)

    def _buffer(self, call: Call, buffer: Buffer) -> dict[str, Any]:
        role = call.roles[buffer.name]
        table: dict[str, Any] = {
            "type": buffer.type,
            "role": role,
            "init": {"given": f"{buffer.name} {{call}} {self.identity}"},
        }
        if buffer.name in call.expected:
            table["expected"] = {"given": f"expected {buffer.name} {{call}}"}
        if role in ("out", "inout") and buffer.flat.is_floating_point():
            if precision := call.settings.precision or self._precision(call, buffer):
                table["precision"] = precision
            if call.settings.tolerance:
                table["tolerance"] = call.settings.tolerance
        return table

    def _precision(self, call: Call, output: Buffer) -> str | None:
        """A product on the matrix cores rounds its operands, by default even those of `f32`."""
        code = self.kernel_text
        types = {buffer.type.removesuffix("fnuz") for buffer in call.snapshot.buffers}
        # A wide output beside 8-bit ones holds statistics, such as attention's row sums.
        is_narrow = output.flat.element_size() <= 2
        narrowest = ["f8e5m2", "f8e4m3"] if "float8" in code and is_narrow else []
        if not is_narrow and types & {"f8e5m2", "f8e4m3"}:
            types.add("bf16")
        found = next((name for name in [*narrowest, "bf16", "f16"] if name in types), None)
        return (found or ("tf32" if "f32" in types else None)) if "dot(" in code else None

    def _launch(self, number: int) -> dict[str, Any]:
        call, launches = self.calls[number], self.launches[number]
        places = {
            name: (self._buffer_name(call, buffer), offset)
            for buffer in call.snapshot.buffers
            for name, offset in buffer.offsets.items()
        }
        parameters = inspect.signature(self.kernel.fn).parameters
        options = [name for each in launches.values() for name in each.values]
        arguments, constants = [], {}
        for name in dict.fromkeys([*parameters, *options]):
            values = [each.values.get(name) for each in launches.values()]
            is_constant = name not in parameters or "constexpr" in str(parameters[name].annotation)
            if is_descriptor(values[0]):
                arguments.append(f"{name} of call {number}")
                self.maps[arguments[-1]] = self._map(name, launches, *places[name])
            elif name in places:
                arguments.append("{} + {}".format(*places[name]))
            elif not is_constant and (kind := scalar_type(values)):
                arguments.append(f"{kind}({self._column(launches, values)})")
            elif any(
                isinstance(v, tuple) and any(tensor_in(x) is not None for x in v) for v in values
            ):
                raise Error(f"{name} is a tuple of tensors, which is not supported")
            else:
                constants[name] = self._column(launches, values)
        grid = [
            self._column(launches, [each.grid[axis] for each in launches.values()])
            for axis in range(3)
        ]
        return {
            "when": f"call == {number}",
            "grid": grid,
            "args": arguments,
            "constants": constants,
        }

    def _column(self, launches: Mapping[int, Launch], values: Sequence[object]) -> str:
        return self.table.expression(
            dict(zip(launches, plain_values(values, self.code), strict=True))
        )

    def _map(
        self, name: str, launches: Mapping[int, Launch], buffer: str, offset: int
    ) -> dict[str, Any]:
        descriptors = [each.values[name] for each in launches.values()]

        def sides(attribute: str) -> list[str]:
            lists = [[int(side) for side in getattr(each, attribute)] for each in descriptors]
            return [self._column(launches, axis) for axis in zip(*lists, strict=True)]

        if any(getattr(each, "padding", "zero") != "zero" for each in descriptors):
            raise Error(f"the descriptor {name} pads with NaN, which is not supported")
        layout = {"shape": sides("shape"), "strides": sides("strides"), "box": sides("block_shape")}
        return {"buffer": buffer, "offset": offset, **layout}

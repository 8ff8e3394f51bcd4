"""Finds which of a kernel's parameters it may read or write through, in any config.

It follows each parameter through the source's assignments and calls, whatever their order and
conditions. So it may find too much, which only makes a buffer be restored and compared.
"""

import ast
import inspect
import textwrap
from dataclasses import dataclass, field
from typing import Any

from ksweep._sources import is_jit, needs_source

READS = ("load", "gather", "load_tensor_descriptor")
WRITES = ("store", "scatter", "store_tensor_descriptor")
# These attributes tell of a pointer without leading to its memory.
FACTS = ("dtype", "type", "shape", "block_shape", "strides")


@dataclass
class Access:
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)


def access_of(kernel: Any, callers: tuple[Any, ...] = ()) -> Access:
    return Analysis(kernel, callers).run()


class Analysis:
    def __init__(self, kernel: Any, callers: tuple[Any, ...]) -> None:
        function = kernel.fn
        self.tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        self.scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        self.callers = (*callers, function)
        self.origins = {name: {name} for name in kernel.arg_names}
        """The parameters that each variable may point into."""
        self.access = Access()
        self.callees: dict[int, Access] = {}

    def run(self) -> Access:
        found = -1
        while found != (found := sum(map(len, self.origins.values()))):
            for node in ast.walk(self.tree):
                if isinstance(node, ast.Assign):
                    self.assign(node.targets, node.value)
                elif isinstance(node, ast.AugAssign | ast.AnnAssign | ast.NamedExpr) and node.value:
                    self.assign([node.target], node.value)
                elif isinstance(node, ast.For | ast.comprehension):
                    self.assign([node.target], node.iter)
                elif isinstance(node, ast.Call):
                    self.note_call(node)
        return self.access

    def assign(self, targets: list[ast.expr], value: ast.expr) -> None:
        origins = self.origins_of(value)
        for node in (node for target in targets for node in ast.walk(target)):
            if isinstance(node, ast.Name):
                self.origins.setdefault(node.id, set()).update(origins)

    def origins_of(self, node: ast.AST) -> set[str]:
        if isinstance(node, ast.Name):
            return self.origins.get(node.id, set())
        gives_value = isinstance(node, ast.Call) and (name_of(node) in READS or is_atomic(node))
        if gives_value or isinstance(node, ast.Compare) or getattr(node, "attr", None) in FACTS:
            return set()
        return set().union(*map(self.origins_of, ast.iter_child_nodes(node)))

    def note_call(self, call: ast.Call) -> None:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        callee = self.resolve(call.func)
        if is_jit(callee) and needs_source(callee) and callee.fn not in self.callers:
            inner = self.callees.get(id(callee)) or access_of(callee, self.callers)
            self.callees[id(callee)] = inner
            passed = dict(zip(callee.arg_names, call.args, strict=False))
            passed |= {keyword.arg: keyword.value for keyword in call.keywords}
            for names, own in (
                (inner.reads, self.access.reads),
                (inner.writes, self.access.writes),
            ):
                own.update(*(self.origins_of(passed[name]) for name in names if name in passed))
            return
        # It is a method of a descriptor, or a function whose first parameter is the pointer.
        named = [keyword.value for keyword in call.keywords if keyword.arg in ("pointer", "desc")]
        target = self.origins_of(call.func) or set().union(
            *map(self.origins_of, named or call.args[:1])
        )
        is_variable = isinstance(call.func, ast.Name) and call.func.id in self.origins
        unknown = is_variable or name_of(call).startswith("inline_asm")
        if unknown:
            target = set().union(*map(self.origins_of, arguments))
        if unknown or is_atomic(call) or name_of(call) in READS:
            self.access.reads |= target
        if unknown or is_atomic(call) or name_of(call) in WRITES:
            self.access.writes |= target

    def resolve(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(self.resolve(node.value), node.attr, None)
        return self.scope.get(node.id) if isinstance(node, ast.Name) else None


def name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def is_atomic(call: ast.Call) -> bool:
    return name_of(call).startswith("atomic_")

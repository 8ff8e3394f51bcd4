"""Turns Python functions into files that another process can import without the user's script.

Importing a script would run it, and a notebook has no file. So each function gets a module of its
own, with its source and with what its global names stand for. It keeps its line number, which
tracebacks show and which is part of Triton's cache key.
"""

import ast
import inspect
import pickle
import re
import site
import symtable
import sys
import sysconfig
import textwrap
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ksweep._program import Error

LARGEST_CONSTANT = 65536
JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
# Triton's interpreter looks for the language among a function's globals.
JIT_IMPORTS = "import triton, triton.language as _language"


def is_jit(value: object) -> bool:
    return type(value).__name__ in ("JITFunction", "InterpretedFunction")


def definition_of(value: Any) -> Any:
    """The function or class under any decorators, or None."""
    while not inspect.isclass(value):
        inner = getattr(value, "__wrapped__", None) or (
            hasattr(value, "arg_names") and getattr(value, "fn", None)
        )
        if not inner:
            return value if inspect.isfunction(value) else None
        value = inner
    return value


def is_installed(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return module.__name__ != "__main__" and (
        not file or any(map(Path(file).is_relative_to, folders))
    )


def is_script(module: ModuleType | None) -> bool:
    """Whether it is a file of the user's that lies in no package, or a notebook."""
    return (
        module is None
        or module.__name__ == "__main__"
        or not (is_installed(module) or module.__package__)
    )


def is_importable(value: Any) -> bool:
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    path = getattr(value, "__qualname__", "?").split(".")
    return module is not None and attribute_at(module, path) is value


def attribute_at(value: object, path: list[str]) -> object:
    for name in path:
        value = getattr(value, name, None)
    return value


def needs_source(value: object) -> bool:
    definition = definition_of(value)
    if definition is None or definition.__module__.partition(".")[0] == "triton":
        return False
    return is_jit(value) or is_script(sys.modules.get(definition.__module__))


def global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global())
    for child in table.get_children():
        yield from global_names(child)


def attribute_paths(tree: ast.AST, name: str) -> list[list[str]]:
    """What follows a name in the code, such as `["nn", "functional"]` for `torch`."""
    chains = (ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    return [chain.split(".")[1:] for chain in chains if re.fullmatch(rf"{name}(\.\w+)+", chain)]


class Sources:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self._stored: dict[int, tuple[object, str]] = {}

    def entry(self, function: Any, statements: list[str] | None = None) -> str:
        """Gives `FILE.py:NAME` for a manifest. The file also gets the `statements`."""
        name = re.sub(
            r"\W", "_", getattr(definition_of(function) or function, "__name__", "function")
        )
        lines = list(statements or [])
        # A callable gets the arrays of the library that its file imports, even if it names none.
        scope = getattr(definition_of(function), "__globals__", {})
        used = {v.__name__.partition(".")[0] for v in scope.values() if isinstance(v, ModuleType)}
        if not is_jit(function):
            lines += [f"import {library}" for library in ("torch", "cupy") if library in used]
        lines.append(f"{name} = {self.code(function, lines)}")
        text = "\n".join([*dict.fromkeys(lines), ""])
        known = (file for file, content in self.files.items() if content == text)
        file = next(known, None) or self._new_module(f"{name}_entry") + ".py"
        self.files[file] = text
        return f"{file}:{name}"

    def fingerprint(self) -> list[str]:
        """The code, without where it lies: a script and a module that imports it have the same."""
        names = [file.removesuffix(".py") for file in self.files]
        numbered = re.compile(r"\b(" + "|".join(names) + r")\b")
        texts = (ast.unparse(ast.parse(text)) for text in self.files.values())
        return [numbered.sub(lambda found: str(names.index(found[0])), text) for text in texts]

    def code(self, value: Any, imports: list[str]) -> str:
        """An expression for the value, which needs the statements that are added to `imports`."""
        if isinstance(value, ModuleType):
            return self._import(value, imports)
        if needs_source(value):
            module = self._store(value)
            imports.append(f"import {module}")
            return f"{module}.{definition_of(value).__name__}"
        if is_importable(value):
            return f"{self._import(sys.modules[value.__module__], imports)}.{value.__qualname__}"
        if type(value).__module__ == "triton.language.core":
            imports.append("import triton.language")
            if type(value).__name__ == "constexpr":
                return f"triton.language.constexpr({self.code(value.value, imports)})"
            if type(value).__name__ == "dtype":
                return repr(value)
        if type(value) in (tuple, list):
            items = "".join(f"{self.code(item, imports)}, " for item in value)
            return f"({items})" if isinstance(value, tuple) else f"[{items}]"
        if type(value) is dict:
            pairs = (f"{self.code(k, imports)}: {self.code(v, imports)}" for k, v in value.items())
            return "{" + ", ".join(pairs) + "}"
        if value is None or type(value) in (bool, int, str, bytes):
            return repr(value)
        if type(value) is float:
            return repr(value) if abs(value) < float("inf") else f"float('{value}')"
        return self._pickled(value, imports)

    @staticmethod
    def _import(module: ModuleType, imports: list[str]) -> str:
        top = sys.modules[module.__name__.partition(".")[0]]
        if not is_installed(top) and top.__file__:
            root = Path(top.__file__).parents[1 if top.__package__ else 0]
            imports.append(f"import sys; sys.path.append({str(root)!r})")
            # Such code is not stored, so this is how a change in it is noticed.
            file = Path(top.__file__)
            files = sorted(file.parent.rglob("*.py")) if top.__package__ else [file]
            imports.append(f"_checksum = {zlib.crc32(b''.join(map(Path.read_bytes, files)))}")
        imports.append(f"import {module.__name__}")
        return module.__name__

    def _pickled(self, value: object, imports: list[str]) -> str:
        try:
            data = pickle.dumps(value)
        except Exception as error:
            raise Error(
                f"a {type(value).__name__} cannot be sent to another process: {error}"
            ) from error
        if len(data) > LARGEST_CONSTANT or b"__main__" in data or hasattr(value, "data_ptr"):
            raise Error(
                f"a {type(value).__name__} is not sent along; pass arrays as buffers, and make "
                "other objects in the function"
            )
        self._import(sys.modules[type(value).__module__], imports)
        imports.append("import pickle")
        return f"pickle.loads({data!r})"

    def _new_module(self, wanted: str) -> str:
        name = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        while f"{name}.py" in self.files or name in sys.modules:
            name += "_"
        self.files[f"{name}.py"] = ""
        return name

    def _store(self, value: Any) -> str:
        if id(value) in self._stored:
            return self._stored[id(value)][1]
        definition = definition_of(value)
        text, first_line = source_of(value, definition)
        origin = definition.__module__.rpartition(".")[2].strip("_")
        module = self._new_module(f"{origin}_{definition.__name__}")
        self._stored[id(value)] = (value, module)
        scope = dict(
            vars(sys.modules[definition.__module__])
            if inspect.isclass(definition)
            else definition.__globals__
        )
        if inspect.isfunction(definition):
            scope |= inspect.getclosurevars(definition).nonlocals
        table, tree = symtable.symtable(text, module, "exec"), ast.parse(text)
        # Functions may call each other, so one is imported first only if a signature names it.
        in_signature = {symbol.get_name() for symbol in table.get_symbols()}
        before, after = [JIT_IMPORTS] if is_jit(value) else [], list[str]()
        for name in dict.fromkeys(global_names(table)):
            if name not in scope or name == definition.__name__:
                continue
            statements = before if name in in_signature else after
            try:
                self._bind(name, scope[name], attribute_paths(tree, name), statements)
            except Error as error:
                raise Error(f"{definition.__name__} uses {name}: {error}") from error
        head = "; ".join(dict.fromkeys(before)) + "\n" * max(first_line - 1, 1)
        self.files[f"{module}.py"] = (
            head + text + "".join(f"{line}\n" for line in dict.fromkeys(after))
        )
        return module

    def _bind(self, name: str, value: Any, paths: list[list[str]], statements: list[str]) -> None:
        if not isinstance(value, ModuleType):
            statements.append(f"{name} = {self.code(value, statements)}")
            return
        used = {path[0]: getattr(value, path[0]) for path in paths if hasattr(value, path[0])}
        if is_script(value) or any(map(needs_source, used.values())):
            # Only the parts that are used are stored, and so a change in them is noticed.
            module, lines = self._new_module(f"{value.__name__}_part"), list[str]()
            for part, item in used.items():
                self._bind(
                    part, item, [path[1:] for path in paths if path[0] == part and path[1:]], lines
                )
            self.files[f"{module}.py"] = "\n".join([*lines, ""])
            statements.append(f"import {module} as {name}")
            return
        for path in paths:
            inner = attribute_at(value, path)
            if isinstance(inner, ModuleType) and sys.modules.get(inner.__name__) is inner:
                self._import(inner, statements)
        statements.append(f"{name} = {self._import(value, statements)}")


def source_of(value: Any, definition: Any) -> tuple[str, int]:
    """The text with its decorators, and the number of its first line."""
    if definition.__name__ == "<lambda>":
        raise Error("a lambda cannot be sent to another process; write it with def")
    try:
        lines, first_line = inspect.getsourcelines(definition)
    except (OSError, TypeError) as error:
        raise Error(f"the source of {definition.__name__} cannot be found: {error}") from error
    text = textwrap.dedent("".join(lines)).rstrip() + "\n"
    node: Any = ast.parse(text).body[0]
    if not is_jit(value):
        if value is not definition and not node.decorator_list:
            raise Error(f"apply what wraps {definition.__name__} as a decorator, with @")
        return text, first_line
    # An autotuner around a kernel must not come along.
    given = getattr(value, "kwargs", None) or vars(value)
    options = ", ".join(f"{name}={given[name]!r}" for name in JIT_OPTIONS if given.get(name))
    body = text.splitlines(keepends=True)[node.lineno - 1 :]
    return f"@triton.jit({options})" + "\n" * max(node.lineno - 1, 1) + "".join(body), first_line

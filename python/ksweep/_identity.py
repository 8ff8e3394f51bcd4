"""Describes a function so that a change in what it computes is noticed in a later process."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, ModuleType
from typing import Any

from ksweep._sources import is_installed


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def identity_of(value: Any, callers: tuple[object, ...] = ()) -> object:
    """The code, with the functions and plain values that it uses. Other objects count by type."""
    if value is None or isinstance(value, bool | int | float | str | bytes):
        return value
    if any(value is caller for caller in callers):
        return "itself"
    inner = partial(identity_of, callers=(*callers, value))
    if isinstance(value, dict):
        return [(inner(key), inner(item)) for key, item in value.items()]
    if isinstance(value, tuple | list):
        return list(map(inner, value))
    if isinstance(value, partial):
        return inner((value.func, value.args, value.keywords))
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, inner(value.co_consts)
    function = inspect.unwrap(getattr(value, "__func__", value))
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    if not inspect.isfunction(function) or (module and is_installed(module)):
        return getattr(function, "__name__", type(function).__name__)
    names = list(dict.fromkeys(names_in(function.__code__)))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, each in list(used.items()):
        if isinstance(each, ModuleType) and not is_installed(each):
            used[name] = {part: getattr(each, part) for part in names if hasattr(each, part)}
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return inner((function.__code__, used, cells, function.__defaults__))

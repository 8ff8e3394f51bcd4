"""Imports a family's Python files from their stored text, and calls their functions."""

import inspect
import linecache
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import PurePath
from types import ModuleType

OWN_FOLDER = str(PurePath(__file__).parent)


class BadManifest(Exception):
    """The manifest and the code do not fit each other, whatever the config."""


class StoredModules(MetaPathFinder, Loader):
    def __init__(self) -> None:
        self.files: dict[str, tuple[str, str]] = {}
        sys.meta_path.insert(0, self)

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in self.files else None

    def exec_module(self, module: ModuleType) -> None:
        path, text = self.files[module.__name__]
        module.__file__ = path
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        exec(compile(text, path, "exec"), module.__dict__)

    def load(self, scripts: Iterable[Sequence[str]]) -> ModuleType:
        """Takes paths with their texts, and gives the first file's module."""
        files: dict[str, tuple[str, str]] = {}
        for path, text in scripts:
            files.setdefault(PurePath(path).stem, (path, text))
        # The first file may have the name of a module that is loaded already.
        stem = next(iter(files))
        first = stem if stem in self.files or stem not in sys.modules else f"ksweep_own_{stem}"
        files[first] = files.pop(stem)
        if any(self.files.get(name, file) != file for name, file in files.items()):
            for name in self.files:
                if getattr(sys.modules.get(name), "__loader__", None) is self:
                    del sys.modules[name]
            self.files.clear()
        self.files |= files
        return import_module(first)


def function_in(module: ModuleType, name: str) -> Callable[..., object]:
    function = getattr(module, name, None)
    if not callable(function):
        raise BadManifest(f"{module.__file__} has no function {name}")
    found: Callable[..., object] = function
    return found


def call_by_names(
    function: Callable[..., object], known: Mapping[str, Callable[[], object]]
) -> object:
    """Passes what the signature names; a function with `**` gets everything."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments = {name: make() for name, make in known.items()}
        elif name in known:
            arguments[name] = known[name]()
        elif parameter.default is parameter.empty:
            raise BadManifest(f"'{name}' is no buffer or parameter; there are {', '.join(known)}")
    return function(**arguments)


def users_traceback(error: BaseException) -> str:
    """Leaves out the frames of these programs and of the import system."""
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if not frame.filename.startswith((OWN_FOLDER, "<frozen"))]
    lines = traceback.format_list(users) + traceback.format_exception_only(type(error), error)
    return "Traceback (most recent call last):\n" + "".join(lines).rstrip()

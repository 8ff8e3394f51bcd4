"""Evaluates what Kernel Tuner lets a script give as a number, as text or as a function."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

from ksweep._program import Error

Config = dict[str, Any]

BLOCK_NAMES = ("block_size_x", "block_size_y", "block_size_z")
MOST_THREADS = 1024


def with_values(text: str, config: Mapping[str, Any]) -> str:
    """Puts each parameter's value in place of its name."""
    return re.sub(r"\w+", lambda word: str(config.get(word[0], word[0])), text)


@lru_cache(maxsize=1024)
def compiled(text: str) -> CodeType:
    return compile(text.strip(), f"<{text}>", "eval")


def value_in(given: Any, config: Config) -> Any:
    if isinstance(given, str):
        return eval(compiled(given), {"math": math, **config})
    return given(config) if callable(given) else given


def condition_of(
    restriction: Any, names: Sequence[str]
) -> tuple[Callable[[Config], Any], set[str]]:
    """The test, and the parameters that it needs."""
    if isinstance(restriction, str):
        words = set(re.findall(r"\w+", restriction))
        return lambda config: value_in(restriction, config), words.intersection(names)
    if not callable(restriction) or type(restriction).__module__.startswith("constraint"):
        raise Error(f"a restriction that is a {type(restriction).__name__} is not supported")
    wanted = list(inspect.signature(restriction).parameters)
    if set(wanted) <= set(names):
        return lambda config: restriction(**{name: config[name] for name in wanted}), set(wanted)
    if len(wanted) == 1:
        return lambda config: restriction(dict(config)), set(names)
    return lambda config: restriction(*config.values()), set(names)


def configs_of(parameters: Mapping[str, Iterable[Any]], restrictions: Any) -> list[Config]:
    """Each restriction is tested as soon as its last parameter has a value."""
    names, values = list(parameters), [list(each) for each in parameters.values()]
    tests: list[list[Callable[[Config], Any]]] = [[] for _ in names]
    for restriction in (
        restrictions if isinstance(restrictions, list | tuple) else filter(None, [restrictions])
    ):
        test, needed = condition_of(restriction, names)
        tests[max(map(names.index, needed), default=0)].append(test)

    def extended(config: Config) -> Iterator[Config]:
        if (depth := len(config)) == len(names):
            yield config
            return
        for value in values[depth]:
            longer = config | {names[depth]: value}
            if all(test(longer) for test in tests[depth]):
                yield from extended(longer)

    return list(extended({}))


class Geometry:
    """A config's block and grid."""

    def __init__(
        self, problem_size: Any, divisors: Sequence[Any], block_names: Sequence[str] | None
    ) -> None:
        self.problem_size, self.divisors = problem_size, divisors
        self.names = [*(block_names or ()), *BLOCK_NAMES[len(block_names or ()) :]]

    def block(self, config: Config) -> list[int]:
        return [
            int(config.get(name, usual))
            for name, usual in zip(self.names, (256, 1, 1), strict=True)
        ]

    def fits(self, config: Config) -> bool:
        return math.prod(self.block(config)) <= MOST_THREADS

    def grid(self, config: Config) -> list[int]:
        sizes = self.problem_size(config) if callable(self.problem_size) else self.problem_size
        sizes = [
            *(sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]),
            1,
            1,
        ]
        return [
            math.ceil(
                int(value_in(size, config))
                / (config.get(name, 1) if by is None else divisor(by, config))
            )
            for size, by, name in zip(sizes, self.divisors, self.names, strict=False)
        ]


def divisor(given: Any, config: Config) -> Any:
    if isinstance(given, str):
        return int(value_in(given, config))
    if isinstance(given, Iterable):
        return math.prod(divisor(factor, config) for factor in given)
    return value_in(given, config)

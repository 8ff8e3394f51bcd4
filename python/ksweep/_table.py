"""Puts configs, and values that Python has computed for each, into a manifest's terms."""

import keyword
import math
import numbers
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from ksweep._program import Error

Plain = bool | int | float | str

# The names that a manifest reserves, and those that the drop-ins give to values of their own.
RESERVED = re.compile(
    r"id|status|time_us|tflops|rank|constraints|specialize|include_dirs|(bf|[fiu])\d+|call|ksweep_.*"
)


def safe_name(name: str) -> str:
    safe = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return f"_{safe}" if RESERVED.fullmatch(safe) or keyword.iskeyword(safe) else safe


def plain_values(values: Sequence[object], as_text: Callable[[Any], str]) -> list[Plain]:
    """A parameter's values are of one kind, so all become text unless they are numbers of one."""
    kinds = {type(value) for value in values}
    as_is: Sequence[Any] = values
    if kinds <= {bool}:
        return list(as_is)
    if bool not in kinds and all(issubclass(kind, numbers.Integral) for kind in kinds):
        if all(abs(int(value)) < 2**63 for value in as_is):
            return [int(value) for value in as_is]
    elif all(issubclass(kind, float) for kind in kinds) and all(map(math.isfinite, as_is)):
        return [float(value) for value in as_is]
    return [as_text(value) for value in values]


def literal(value: Plain) -> str:
    """The value in an expression, which has no escapes."""
    if not isinstance(value, str):
        return repr(value)
    for quote in "'\"":
        if quote not in value and "\\" not in value and value.isprintable():
            return quote + value + quote
    raise Error(f"the value {value!r} has a backslash, a control character or both kinds of quote")


def choice(values: Sequence[Plain], index: str) -> str:
    """An expression that picks one of the values."""
    texts = list(map(literal, values))
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}][{index}]"


class ConfigTable:
    def __init__(
        self, columns: Mapping[str, Sequence[object]], as_text: Callable[[Any], str]
    ) -> None:
        """`columns` has each parameter's value in each config."""
        self.names = [safe_name(name) for name in columns]
        self.rows = list(
            zip(*(plain_values(v, as_text) for v in columns.values()), strict=True)
        ) or [()]
        self.domains = [list(dict.fromkeys(values)) for values in zip(*self.rows, strict=True)]
        self._numbers = {row: number for number, row in enumerate(self.rows)}

    def tune(self) -> dict[str, list[Plain]]:
        return dict(zip(self.names, self.domains, strict=True))

    def number_of(self, record: Mapping[str, Any]) -> int | None:
        """Which config a record is of; None for one that an earlier run has left."""
        return self._numbers.get(tuple(record[name] for name in self.names))

    def instances(self, configs: Iterable[int]) -> str:
        """The text for `--instances`."""

        def word(name: str, value: Plain) -> str:
            text = str(value).lower() if isinstance(value, bool) else shlex.quote(str(value))
            return f"{name}={text}"

        lines = (" ".join(map(word, self.names, self.rows[number])) for number in configs)
        return "".join((line or "default") + "\n" for line in lines)

    def expression(self, values: Mapping[int, Plain]) -> str:
        """One that has these values in these configs, and names few parameters.

        Only the parameters that it names make configs need builds of their own.
        """
        texts = list(map(literal, values.values()))
        if len(set(texts)) == 1:
            return texts[0]
        rows = [self.rows[number] for number in values]
        for position, name in enumerate(self.names):
            if all(literal(row[position]) == text for row, text in zip(rows, texts, strict=True)):
                return name
        needed = list(range(len(self.names)))
        for position in reversed(range(len(self.names))):
            if others := [other for other in needed if other != position]:
                keys = list(map(itemgetter(*others), rows))
                if len(set(keys)) == len(set(zip(keys, texts, strict=True))):
                    needed = others
        # The needed parameters' positions among their values are the digits of one number.
        terms, codes, weight = [], [0] * len(rows), 1
        for position in needed:
            digits = {value: digit for digit, value in enumerate(self.domains[position])}
            listed = ", ".join(map(literal, digits))
            terms.append(f"{weight} * index([{listed}], {self.names[position]})")
            codes = [
                code + weight * digits[row[position]] for code, row in zip(codes, rows, strict=True)
            ]
            weight *= len(digits)
        by_code = dict(zip(codes, texts, strict=True))
        return f"[{', '.join(by_code.values())}][index({list(by_code)}, {' + '.join(terms)})]"

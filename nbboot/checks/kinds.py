"""What an option can hold. Each kind takes text from a flag, or a typed value from TOML."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

from nbboot.checks import arguments
from nbboot.errors import InputError

Kind = Callable[[str, Any], Any]


def as_number(value: Any) -> Any:
    """Text that spells a number as that number; anything else as it is."""
    if isinstance(value, str):
        for convert in (int, float):
            with suppress(ValueError):
                return convert(value)
    return value


def several(value: Any) -> list[Any]:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)
    return list(value) if is_list else [value]


def text(name: str, value: Any) -> str:
    # papermill turns `-p target 2020` into a number.
    if not isinstance(value, str | Real) or value == "":
        raise InputError(f"{name}={value!r} is not valid. Give some text, or leave it out.")
    return str(value)


def column(name: str, value: Any) -> str:
    """A column's name, which is then looked up in the table."""
    return text(name, value)


def path(name: str, value: Any) -> str:
    return text(name, os.fspath(value) if isinstance(value, os.PathLike) else value)


def texts(name: str, value: Any) -> tuple[str, ...]:
    return tuple(text(name, item) for item in several(value))


def switch(name: str, value: Any) -> bool:
    if str(value).casefold() not in ("true", "false"):
        raise InputError(f"{name}={value!r} is not valid. Give true or false.")
    return str(value).casefold() == "true"


def count(name: str, value: Any) -> int:
    return arguments.whole(name, as_number(value))


def replicates(name: str, value: Any) -> int:
    return arguments.whole(name, as_number(value), least=2)


def replicates_or_exact(name: str, value: Any) -> int | str:
    return "exact" if value == "exact" else replicates(name, value)


def seed(name: str, value: Any) -> int:
    return arguments.whole(name, as_number(value), least=0)


def workers(name: str, value: Any) -> int:
    found = as_number(value)
    if isinstance(found, bool) or not isinstance(found, Integral) or found == 0:
        raise InputError(f"{name}={value!r} is not valid. Give a count, or -1 for all cores.")
    return int(found)


def amount(name: str, value: Any) -> float:
    return arguments.number(name, as_number(value), least=0)


def fraction(example: float) -> Kind:
    return lambda name, value: arguments.fraction(name, as_number(value), example)


def choice(*choices: str) -> Kind:
    return lambda name, value: arguments.one_of(name, value, choices)

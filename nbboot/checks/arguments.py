"""Checks on arguments, and the kinds of value that an option can hold, typed or as text."""

import math
import os
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

from nbboot.errors import InputError, suggest

# Checks the value of the named option, which may come as text, and gives it in its own type.
Kind = Callable[[str, Any], Any]


def whole(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name}={value!r} is not valid. Give a whole number, at least {least}.")
    return int(value)


def number(name: str, value: object, least: float = -math.inf) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        found = float(value)
        if math.isfinite(found) and found >= least:
            return found
    floor = f", at least {least:g}" if least > -math.inf else ""
    raise InputError(f"{name}={value!r} is not valid. Give a finite number{floor}.")


def fraction(name: str, value: object, example: float) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"{name}={value!r} is not valid. Give a number between 0 and 1, such as {example}."
        )
    return float(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is not known. {suggest(value, choices)}")
    return value


def find_column(argument: str, name: Hashable, columns: Iterable[Hashable]) -> Hashable:
    """The column called `name`. Letter case and padding only matter where they tell two apart."""
    known = list(columns)
    if name in known:
        return name
    wanted = str(name).strip().casefold()
    alike = [column for column in known if str(column).strip().casefold() == wanted]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"{argument}={name!r} is not a column of the table. {suggest(name, known)}")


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


def labels_by_name(name: str, value: Any) -> list[tuple[Any, Any]]:
    """From a dict, or from text such as "race=white,sex=f"."""
    if isinstance(value, Mapping):
        return list(value.items())
    written = (one for item in texts(name, value) for one in re.split(",(?=[^,=]+=)", item))
    found = [one.partition("=")[::2] for one in written]
    if not all(map(all, found)):
        raise InputError(
            f"{name}={value!r} is not valid. Give a column and one of its categories, such as "
            "race=white or {'race': 'white'}."
        )
    return found


def pairs(name: str, value: Any) -> tuple[str, ...]:
    return tuple(f"{key}={label}" for key, label in labels_by_name(name, value))


def one_or_more(name: str, value: Any) -> str | tuple[str, ...] | None:
    """One name stays plain text."""
    found = tuple(dict.fromkeys(texts(name, value)))
    return found if len(found) > 1 else next(iter(found), None)


def switch(name: str, value: Any) -> bool:
    if str(value).casefold() not in ("true", "false"):
        raise InputError(f"{name}={value!r} is not valid. Give true or false.")
    return str(value).casefold() == "true"


def count(name: str, value: Any) -> int:
    return whole(name, as_number(value))


def replicates(name: str, value: Any) -> int:
    return whole(name, as_number(value), least=2)


def replicates_or_exact(name: str, value: Any) -> int | str:
    return "exact" if value == "exact" else replicates(name, value)


def seed(name: str, value: Any) -> int:
    return whole(name, as_number(value), least=0)


def workers(name: str, value: Any) -> int:
    found = as_number(value)
    if isinstance(found, bool) or not isinstance(found, Integral) or found == 0:
        raise InputError(f"{name}={value!r} is not valid. Give a count, or -1 for all cores.")
    return int(found)


def amount(name: str, value: Any) -> float:
    return number(name, as_number(value), least=0)


def amount_or_percentage(name: str, value: Any) -> float | str:
    """A percentage stays text, since only some figures can be one."""
    written = value.strip() if isinstance(value, str) else ""
    with suppress(InputError):
        if found := amount(name, written.removesuffix("%") or value):
            return written if written.endswith("%") else found
    raise InputError(f"{name}={value!r} is not valid. Give a number above 0, or one such as '10%'.")


def costs(name: str, value: Any) -> dict[str, float]:
    """By name, or in this order."""
    mistakes = ("false_positive", "false_negative")
    given = value.split(",") if isinstance(value, str) else several(value)
    if isinstance(value, Mapping):
        given = [value[key] for key in mistakes] if set(value) == set(mistakes) else []
    with suppress(InputError):
        if len(prices := [amount(name, price) for price in given]) == 2 and all(prices):
            return dict(zip(mistakes, prices, strict=True))
    raise InputError(
        f"{name}={value!r} is not valid. Give the costs of a false positive and of a false "
        "negative, both above 0, such as 1,5 or {'false_positive': 1, 'false_negative': 5}."
    )


def share_like(example: float) -> Kind:
    return lambda name, value: fraction(name, as_number(value), example)


def choice(*choices: str) -> Kind:
    return lambda name, value: one_of(name, value, choices)

"""Checks on scalar arguments and column names."""

import math
from collections.abc import Collection, Hashable, Iterable
from numbers import Integral, Real

from nbboot.errors import InputError, suggest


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

"""`--complexity`: levels written as lists and ranges."""

import math
from typing import Any

from nbboot.checks.limits import MAX_LEVELS
from nbboot.errors import InputError
from nbboot.options import kinds

WORDS = {"none": None, "true": True, "false": False}


def written_levels(name: str, value: Any) -> str:
    """The option's kind. A range stays text until the family says how to step through it."""
    written = ",".join(str(item) for item in kinds.several(value))
    pieces = [piece.strip() for piece in written.split(",")]
    if not all(pieces):
        raise InputError(f"{name}={value!r} is not valid. Give levels such as 1..8 or 1,2,4.")
    return ",".join(pieces)


def parse_levels(written: str, *, penalties: bool = False) -> list[Any]:
    """The levels in the order given. A range steps by one, or for `penalties` by 1, 3, 10, ..."""
    levels: list[Any] = []
    for piece in written.split(","):
        if ".." not in piece:
            levels.append(WORDS.get(piece.casefold(), kinds.as_number(piece)))
            continue
        first, last = (kinds.as_number(end) for end in piece.split("..", 1))
        steps = (_penalty_range if penalties else _whole_range)(piece, first, last)
        levels += steps if first <= last else steps[::-1]
    if len(levels) > MAX_LEVELS:
        raise InputError(f"complexity={written!r} has over {MAX_LEVELS} levels. Give fewer.")
    return levels


def _whole_range(piece: str, first: Any, last: Any) -> list[Any]:
    if not (isinstance(first, int) and isinstance(last, int)):
        raise InputError(
            f"complexity={piece!r} is not a range of whole numbers. "
            "Give one such as 1..8, or a list such as 0.1,0.5,2."
        )
    return list(range(min(first, last), max(first, last) + 1)[: MAX_LEVELS + 1])


def _penalty_range(piece: str, first: Any, last: Any) -> list[Any]:
    if not all(isinstance(end, int | float) and 0 < end < math.inf for end in (first, last)):
        raise InputError(
            f"complexity={piece!r} is not a range of positive numbers. "
            "Give one such as 0.01..100; to include zero, write 0,0.01..100."
        )
    low, high = sorted((float(first), float(last)))
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    steps = (float(f"{digit}e{power}") for power in powers for digit in (1, 3))
    return sorted({low, high, *(step for step in steps if low < step < high)})

"""The user's taste for simplicity."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nbboot.checks.arguments import number
from nbboot.errors import InputError

Prior = Mapping[Any, float] | Callable[[Any], float] | Any


@dataclass(frozen=True, eq=False)
class Preferences:
    """A price on each degree of freedom, and a prior over the levels."""

    penalty: float | None
    prior: np.ndarray

    @classmethod
    def check(cls, penalty: float | None, prior: Prior, levels: tuple[Any, ...]) -> "Preferences":
        price = None if penalty is None else number("penalty", penalty, least=0)
        if prior is None:
            weights = 1 / np.arange(1, len(levels) + 1)
        else:
            weights = np.array([number("prior", _count(w), 0) for w in _weights(prior, levels)])
        if not weights.any():
            raise InputError(f"prior={prior!r} is zero everywhere. Give some level a weight.")
        return cls(price, weights / weights.sum())


def _count(weight: Any) -> Any:
    return int(weight) if isinstance(weight, bool | np.bool_) else weight


def _weights(prior: Prior, levels: tuple[Any, ...]) -> list[Any]:
    if callable(prior):
        return [prior(level) for level in levels]
    if hasattr(prior, "keys"):
        named = {key if key in levels else str(key): value for key, value in dict(prior).items()}
        if set(named) == set(levels):
            return [named[level] for level in levels]
    elif np.asarray(prior).shape == (len(levels),):
        return list(np.asarray(prior).tolist())
    raise InputError(
        f"prior={prior!r} does not match the levels {list(levels)}. "
        "Give one weight for each, in that order or as a dict."
    )

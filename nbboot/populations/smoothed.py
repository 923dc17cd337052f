"""The population as a kernel-smoothed sample."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from nbboot.checks.arguments import number, one_of
from nbboot.errors import InputError
from nbboot.populations.kernels import KERNELS


@dataclass(frozen=True)
class Smoothed:
    """Rows drawn from the sample, plus kernel noise that is correlated like the data.

    `bandwidth` is a multiple of the standard deviation (divisor n); None is Silverman's rule.
    `shrink` keeps the sample's variance. `bounds` is `(lower, upper)`, with None for an open
    end, or such a pair by column name; values that cross a bound are reflected back.
    """

    name: ClassVar[str] = "smoothed"

    bandwidth: float | None = None
    kernel: str = "gaussian"
    shrink: bool = True
    bounds: Any = None

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            object.__setattr__(self, "bandwidth", number("bandwidth", self.bandwidth, 0))
        one_of("kernel", self.kernel, KERNELS)
        check_flag("shrink", self.shrink)
        for pair in self.bounds.values() if isinstance(self.bounds, Mapping) else [self.bounds]:
            limits_of(pair)


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise InputError(f"{name}={value!r} is not valid. Give True or False.")


def limits_of(pair: Any) -> tuple[float, float]:
    """One pair of bounds as floats, infinite where open."""
    problem = InputError(
        f"bounds={pair!r} is not valid. Give (lower, upper) with lower below upper, "
        "such as (0, None) for positive data."
    )
    try:
        lower, upper = (None, None) if pair is None else pair
        lower = -math.inf if lower is None else float(lower)
        upper = math.inf if upper is None else float(upper)
    except (TypeError, ValueError) as error:
        raise problem from error
    if not lower < upper:
        raise problem
    return lower, upper

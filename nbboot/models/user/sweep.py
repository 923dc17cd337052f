"""An estimator over the values of its parameters."""

from collections.abc import Iterable
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from nbboot.checks import limits
from nbboot.data.sample import Sample
from nbboot.errors import InputError, suggest
from nbboot.models.user.adapter import Single, fresh


class Sweep(Single):
    """An estimator or pipeline over one parameter. Give the values simplest first."""

    def __init__(self, estimator: Any, param: str, values: Iterable[Any]) -> None:
        super().__init__(estimator)
        known = estimator.get_params() if hasattr(estimator, "get_params") else vars(estimator)
        if not isinstance(param, str) or param not in known:
            raise InputError(
                f"param={param!r} is not a parameter of {self.name}. {suggest(param, known)}"
            )
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"values={values!r} is not a list. Give the values, simplest first.")
        self.param = self.level_name = param
        given = islice(values, limits.MAX_LEVELS + 1)
        self.values = [value.item() if isinstance(value, np.generic) else value for value in given]
        if not 0 < len(self.values) <= limits.MAX_LEVELS:
            raise InputError(f"values must hold 1 to {limits.MAX_LEVELS} levels. Change the list.")
        numbers = all(isinstance(v, Real) and not isinstance(v, bool) for v in self.values)
        self.levels = tuple(self.values if numbers else map(str, self.values))
        if len(set(self.levels)) < len(self.levels):
            raise InputError(f"values={self.values!r} repeats a level. Give each once.")

    def __repr__(self) -> str:
        return f"Sweep({super().__repr__()}, {self.param!r}, {self.values!r})"

    def grid(self, sample: Sample) -> tuple[Any, ...]:
        return self.levels

    def is_limit(self, level: Any) -> bool:
        return isinstance(level, str) and not level.replace(".", "", 1).isdigit()

    def estimator(self, level: Any = 0) -> Any:
        wanted = level.item() if hasattr(level, "item") else level
        for name, value in zip(self.levels, self.values, strict=True):
            if wanted == name or str(wanted) == name:
                estimator = fresh(self.base)
                if hasattr(estimator, "set_params"):
                    return estimator.set_params(**{self.param: fresh(value)})
                setattr(estimator, self.param, value)
                return estimator
        raise InputError(f"level={level!r} is not in the sweep. {suggest(level, self.levels)}")

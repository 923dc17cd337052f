"""A statistic that is evaluated on batches of resamples: named, the user's, or a difference."""

import hashlib
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import one_of
from nbboot.errors import InputError
from nbboot.populations.observed import Drawn, Observed
from nbboot.stats.bootstrap.intervals import SLOPES
from nbboot.stats.bootstrap.statistics import STATISTICS, Named

_NUMPY_NAMES = ((np.mean, "mean"), (np.median, "median"), (np.min, "min"), (np.max, "max"))


@dataclass(frozen=True, eq=False)
class Evaluated:
    """(component, replicate) values, NaN where the statistic failed, and the first error.

    `influence` holds a (component, replicate, row) array for each sample, where it is known.
    """

    values: np.ndarray
    influence: list[np.ndarray] | None = None
    error: str = ""


class Statistic(ABC):
    """Bound to the samples. `components` name a vector's values, and are None for a scalar."""

    components: list[Any] | None = None
    estimate: np.ndarray
    # The user's own function, if it is one.
    function: Callable[..., Any] | None = None
    # "smooth", "rough" or "extreme" for a formula; a function's has to be found by trial.
    shape: str | None = None
    # The scale that it is studentized on, and its natural range.
    scale = "identity"
    limits = (-math.inf, math.inf)
    vectorised = True
    # Whether it describes labels, so that no population may draw new numbers in their place.
    needs_rows = False

    def __init__(self, samples: list[Observed], name: str) -> None:
        self.samples, self.name = samples, name

    @abstractmethod
    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        """Evaluate on one batch from each sample."""

    def whole(self, copies: int = 1) -> list[Drawn]:
        return [sample.whole(copies) for sample in self.samples]

    def shares(self) -> list[tuple[float, int]]:
        """For a share or a difference of two, each share and its rows; otherwise empty."""
        return []

    def fingerprints(self) -> list[str]:
        return [sample.fingerprint() for sample in self.samples]

    def _check_estimate(self, argument: str, error: str = "") -> None:
        if not np.isfinite(self.estimate).all():
            raise InputError(
                f"{argument}={self.name!r} fails on the data: {error or 'it is not finite'}. "
                "Give one that returns finite numbers for the sample itself."
            )


class NamedStatistic(Statistic):
    """`columns` are each sample's numeric columns to use."""

    def __init__(
        self, samples: list[Observed], name: str, formula: Named, columns: list[list[int]]
    ) -> None:
        super().__init__(samples, name)
        self.formula, self.columns, self.needs_rows = formula, columns, formula.is_share
        self.shape, self.scale, self.limits = formula.shape, formula.scale, formula.limits
        names = [[str(s.names()[c]) for c in own] for s, own in zip(samples, columns, strict=True)]
        widths = [len(own) for own in columns]
        if formula.paired and widths != [2] and (widths != [1, 1] or name == "corr"):
            options = "" if name == "corr" else ", or a tuple of two vectors"
            found = f"are {len(widths)} independent samples" if widths[1:] else f"have {widths[0]}"
            raise InputError(
                f"statistic={name!r} needs two columns, and the data {found}. "
                f"Give one table with exactly two columns{options}."
            )
        self.estimate = self(self.whole()).values[:, 0]
        self.components = None if len(self.estimate) == 1 else names[0]
        if len(samples) > 1 and not formula.paired:
            self.components = [
                f"sample {place}" + (f" {column}" if len(own) > 1 else "")
                for place, own in enumerate(names, 1)
                for column in own
            ]
        cause = "the second mean is 0" if name == "ratio" else "a column is constant"
        self._check_estimate("statistic", cause)

    def shares(self) -> list[tuple[float, int]]:
        return [(self.estimate.item(), len(self.samples[0]))] if self.formula.is_share else []

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        parts = zip(self.samples, drawn, self.columns, strict=True)
        arrays = [sample.columns(batch, columns) for sample, batch, columns in parts]
        with np.errstate(all="ignore"):  # undefined values are counted as failures
            if self.formula.paired or len(arrays) == 1:
                return Evaluated(*self.formula.function(*arrays))
            apart = [self.formula.function(array) for array in arrays]
        values = np.concatenate([own for own, _ in apart])
        influence, above = [], 0
        for own, effects in apart:
            if effects is None:
                return Evaluated(values)
            below = len(values) - above - len(own)
            influence.append(np.pad(effects[0], ((above, below), (0, 0), (0, 0))))
            above += len(own)
        return Evaluated(values, influence)


class CallableStatistic(Statistic):
    """The user's function, called with one argument for each sample."""

    def __init__(
        self, samples: list[Observed], function: Callable[..., Any], argument: str = "statistic"
    ) -> None:
        super().__init__(samples, str(getattr(function, "__name__", type(function).__name__)))
        self.function: Callable[..., Any] = function
        self.keywords = {"axis": 0} if argument == "statistic" and _takes_axis(function) else {}
        self.vectorised, self.replicate_axis = False, 0
        try:
            first = self._call(next(iter(self._arguments(self.whole()))))
            self.estimate, self.components = _as_vector(first), _component_names(first)
        except Exception as error:  # the user's code may raise anything
            raise InputError(
                f"{argument}={self.name!r} fails on the data: {_message(error)}. Give a function "
                "that takes one argument for each sample and returns a number or a vector."
            ) from error
        self._check_estimate(argument)
        self.index = _keys(first)
        if self.keywords and all(sample.all_numeric for sample in samples):
            self._try_vectorising()

    def _arguments(self, drawn: list[Drawn]) -> Iterable[tuple[Any, ...]]:
        """For each replicate."""
        batches = zip(self.samples, drawn, strict=True)
        return zip(*(sample.each(batch) for sample, batch in batches), strict=True)

    def _call(self, arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.function(*arguments, **self.keywords)

    def _try_vectorising(self) -> None:
        """Use batches if they give what single calls give, whichever way round they come."""
        rng, count = np.random.default_rng(0), 2 if len(self.estimate) == 3 else 3
        probe = [Drawn(rng.integers(len(s), size=(count, len(s)))) for s in self.samples]
        expected = self(probe).values
        for self.replicate_axis in (0, -1):
            batch = self._batch(probe)
            if batch is not None and np.allclose(batch, expected, 1e-6, 0, equal_nan=True):
                self.vectorised = True
                return

    def _batch(self, drawn: list[Drawn]) -> np.ndarray | None:
        arrays = [sample.stacked(batch) for sample, batch in zip(self.samples, drawn, strict=True)]
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self.function(*arrays, axis=1), dtype=float)
            values = np.moveaxis(values, self.replicate_axis, -1)
            return values.reshape(len(self.estimate), len(drawn[0]))
        except Exception:  # single calls then tell which resamples fail, and why
            return None

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        if self.vectorised and (batch := self._batch(drawn)) is not None:
            return Evaluated(batch)
        values, first = np.full((len(self.estimate), len(drawn[0])), np.nan), ""
        for replicate, arguments in enumerate(self._arguments(drawn)):
            try:
                values[:, replicate] = self._aligned(self._call(arguments))
            except Exception as error:
                first = first or _message(error)
        return Evaluated(values, error=first)

    def _aligned(self, result: Any) -> np.ndarray:
        # Labelled results, such as counts by category, come in a different order each time.
        if self.index is not None and _keys(result) != self.index:
            result = [result[key] for key in self.index]
        vector = _as_vector(result)
        if len(vector) != len(self.estimate):
            raise ValueError(f"it returned {len(vector)} values, not {len(self.estimate)}")
        return vector


class Contrast(Statistic):
    """One statistic, its `part`, in the first of two groups minus the same in the second."""

    def __init__(self, samples: list[Observed], part: Statistic) -> None:
        super().__init__(samples, f"difference in {part.name}")
        if part.components is not None:
            raise InputError(
                f"by compares one value between two groups, and statistic={part.name!r} gives "
                f"{len(part.components)}. Keep one column beside by, or give a function."
            )
        self.part, self.function, self.shape = part, part.function, part.shape
        self.needs_rows, span = part.needs_rows, part.limits[1] - part.limits[0]
        self.limits = -span, span

    def _own_scale(self, found: Evaluated) -> np.ndarray | None:
        """A part's (component, replicate, row) influence on its value, not on its pivot's scale."""
        if found.influence is None:
            return None
        with np.errstate(all="ignore"):
            return np.asarray(found.influence[0] / SLOPES[self.part.scale](found.values)[..., None])


class IndependentContrast(Contrast):
    """Each group is a sample of its own, with a population of its own."""

    def __init__(self, first: Statistic, second: Statistic) -> None:
        super().__init__(first.samples + second.samples, first)
        self.parts, self.vectorised = (first, second), first.vectorised
        self.estimate = first.estimate - second.estimate

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        first, second = (part([own]) for part, own in zip(self.parts, drawn, strict=True))
        above, below = self._own_scale(first), self._own_scale(second)
        influence = None if above is None or below is None else [above, -below]
        return Evaluated(first.values - second.values, influence, first.error or second.error)

    def shares(self) -> list[tuple[float, int]]:
        return [share for part in self.parts for share in part.shares()]


class ContrastInTable(Contrast):
    """Both groups stay in one table, so that its clusters, strata or blocks are drawn whole."""

    def __init__(self, part: Statistic, in_first: np.ndarray) -> None:
        super().__init__(part.samples, part)
        self.in_first, self.vectorised = in_first, False
        found = self(self.whole())
        self.estimate = found.values[:, 0]
        self._check_estimate("statistic", found.error)

    def __call__(self, drawn: list[Drawn]) -> Evaluated:
        [batch] = drawn
        values, influence = np.zeros((1, len(batch))), np.zeros((1, *batch.rows.shape))
        error = ""
        for replicate, sides in enumerate(self.in_first[batch.rows]):
            for sign, places in ((1, np.flatnonzero(sides)), (-1, np.flatnonzero(~sides))):
                if not len(places):
                    values[0, replicate] = math.nan
                    continue
                found = self.part([batch[replicate : replicate + 1].select(places[None])])
                values[0, replicate] += sign * found.values[0, 0]
                error = error or found.error
                if (own := self._own_scale(found)) is not None:
                    influence[0, replicate, places] = sign * own[0, 0] * len(sides) / len(places)
        return Evaluated(values, [influence] if self.shape == "smooth" else None, error)

    def shares(self) -> list[tuple[float, int]]:
        if not self.part.shares():
            return []
        groups = np.flatnonzero(self.in_first), np.flatnonzero(~self.in_first)
        return [(self.part([Drawn(rows[None])]).values.item(), len(rows)) for rows in groups]

    def fingerprints(self) -> list[str]:
        return [*super().fingerprints(), hashlib.sha256(self.in_first.tobytes()).hexdigest()]


def as_statistic(statistic: Any, samples: list[Observed], unused: set[int]) -> Statistic:
    """A named statistic uses every column but those at the positions `unused`."""
    if len(samples) == 1 and samples[0].is_vector and samples[0].numeric:
        statistic = next((name for known, name in _NUMPY_NAMES if statistic is known), statistic)
    if callable(statistic):
        return CallableStatistic(samples, statistic)
    name = one_of("statistic", statistic, STATISTICS)
    columns = []
    for sample in samples:
        used = [place for place in range(sample.frame.shape[1]) if place not in unused]
        others = [sample.frame.columns[place] for place in used if place not in sample.numeric]
        if others or not used:
            found = f"column {others[0]!r} holds something else" if others else "none are left"
            raise InputError(
                f"statistic={name!r} needs numbers, and {found}. "
                "Give numeric columns only, or a function."
            )
        columns.append([sample.numeric.index(place) for place in used])
    return NamedStatistic(samples, name, STATISTICS[name], columns)


def _takes_axis(function: Callable[..., Any]) -> bool:
    try:
        return "axis" in inspect.signature(function).parameters
    except (TypeError, ValueError):  # some built-in functions have no signature
        return False


def _message(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".rstrip(".")


def _keys(result: Any) -> list[Any] | None:
    return list(result.keys()) if isinstance(result, Mapping | pd.Series) else None


def _as_vector(result: Any) -> np.ndarray:
    values = np.asarray(list(result.values()) if isinstance(result, Mapping) else result)
    if result is None or values.dtype.kind not in "biufO" or not values.size:
        raise TypeError(f"it returned {result!r:.60}")
    return values.astype(float).ravel()


def _component_names(result: Any) -> list[Any] | None:
    size = len(_as_vector(result))
    fields = getattr(result, "_fields", ())
    names = [str(key) for key in _keys(result) or list(fields)]
    if size == 1:
        return None
    return names if len(set(names)) == size else list(range(size))

"""The population as a kernel-smoothed sample."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import find_column, number, one_of
from nbboot.data.sample import Resamples, Sample, fit_seeds
from nbboot.errors import InputError
from nbboot.populations.base import Design, FindPilot, Population, Source, Truth, World, check_flag
from nbboot.populations.kernels import (
    KERNELS,
    Chance,
    Smoothing,
    column_ranges,
    continuous_inputs,
    gap_centres,
    kernel_grid,
    kernel_noise,
    many_valued,
    pool_copies,
    reflect,
    truth_at,
)
from nbboot.populations.nonparametric import Nonparametric
from nbboot.populations.observed import Drawn, Observed
from nbboot.populations.rows import RowSampler, with_replacement


@dataclass(frozen=True)
class Smoothed(Population):
    """The population as the sample's rows plus noise that is correlated like the data.

    Categories, columns with only two values, and empty cells stay as they are.

    Parameters
    ----------
    bandwidth : float, optional
        The noise's standard deviation, as a multiple of the sample's (with divisor n). By default
        it follows Silverman's rule.
    kernel : {"gaussian", "epanechnikov", "triangular", "uniform"}, default "gaussian"
        The shape of the noise.
    shrink : bool, default True
        Pull the values toward their mean, so that their variance stays the sample's.
    bounds : tuple or dict, optional
        ``(lower, upper)`` with None for an open end, or such a pair for each of some columns.
        Values that cross a bound are reflected back. Only `bootstrap` and `assess` take it.

    Examples
    --------
    >>> import nbboot
    >>> positive = nbboot.Smoothed(bounds=(0, None))
    >>> ds = nbboot.bootstrap([1, 2, 4, 9, 14], "median", population=positive, rng=0)
    >>> bool(ds.draws.min() > 0)
    True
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
            _limits_of(pair)

    def check(self, sample: Sample) -> None:
        if self.bounds is not None:
            raise self._does_not_apply(
                "the cube keeps inputs inside their observed range, so it takes no bounds"
            )

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        pool = self._jittered_inputs(sample, rng)
        rows, chance = Nonparametric().plain_world(sample).rows, Chance.of(sample, truth.residuals)
        residuals = truth.residuals - truth.residuals.mean()
        smoothing = self.smoothing(residuals[None])
        return SmoothedWorld(pool, truth_at(truth, pool), residuals, rows, smoothing, chance)

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        self._require_independent_numbers(observed, design)
        return SmoothedSource(observed, self, observed.numbers)

    def smoothing(self, columns: np.ndarray) -> Smoothing:
        return Smoothing.fit(columns, self.bandwidth, self.kernel, self.shrink)

    def _jittered_inputs(self, sample: Sample, rng: np.random.Generator) -> np.ndarray:
        """(copy, row, input): each row moved by kernel noise, reflected at the observed range.

        A row shrinks toward the rows with gaps like its own, which keeps what the gaps go with.
        """
        drawn = np.repeat(sample.x[None], pool_copies(sample), axis=0)
        places = np.flatnonzero(continuous_inputs(sample))
        columns, centres = sample.x[:, places].T, gap_centres(sample, places)
        ranges, offsets = np.hstack(column_ranges(columns)), columns - centres
        smoothing, pool = self.smoothing(offsets), drawn.reshape(-1, drawn.shape[-1])
        for block in np.array_split(np.arange(len(pool)), 1 + pool.size // 2**18):
            rows = block % len(sample)
            noise = kernel_noise(self.kernel, rng, (len(block), len(places)))
            moved = centres[:, rows] + smoothing.moved(offsets[:, rows], noise.T)
            for place, values, (low, high) in zip(places, moved, ranges, strict=True):
                pool[block, place] = reflect(values, low, high)
        return drawn


@dataclass(frozen=True, eq=False)
class SmoothedWorld:
    pool: np.ndarray
    truth: np.ndarray
    residuals: np.ndarray
    rows: RowSampler
    smoothing: Smoothing
    chance: Chance

    @property
    def size(self) -> int:
        return int(self.pool[0].size)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, n = len(replicates), len(self.residuals)
        counts: np.ndarray | None = self.rows.counts(rng, replicates)
        rows = np.broadcast_to(np.arange(n), (count, n))
        # Whole units vary in size, so they stay counts; lone rows each get their own jitter.
        if self.chance.units.count == n and counts is not None:
            rows, counts = (
                np.repeat(rows.ravel(), counts.ravel().astype(int)).reshape(count, n),
                None,
            )
        cases = rng.integers(len(self.pool), size=rows.shape), rows

        def errors() -> np.ndarray:
            return np.asarray(self.smoothing.jittered(self.residuals[None, rows], rng)[0])

        y = self.chance.targets(self.truth[cases], errors, rng, count)
        return Resamples(fit_seeds(rng, count), counts, y, self.pool[cases])


def _limits_of(pair: Any) -> tuple[float, float]:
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


class SmoothedSource(Source):
    """Measurements among `numbers` are jittered; labels stay those of the row that was drawn."""

    def __init__(self, observed: Observed, population: Smoothed, numbers: np.ndarray) -> None:
        super().__init__(observed)
        self.numbers, self.moving = numbers, observed.measured & many_valued(numbers)
        self.smoothing = population.smoothing(numbers[self.moving])
        self.limits = _limits(observed, population)
        self.facts = {
            "bandwidth": self.smoothing.bandwidth,
            "kernel": population.kernel,
            "shrink": population.shrink,
        }

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        shape = (len(replicates), len(self.observed))
        rows = with_replacement(rng, shape[1], shape)
        noise = kernel_noise(self.smoothing.kernel, rng, (self.moving.sum(), *shape))
        return [self._jitter(rows, noise)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        # Every row meets every quantile of the kernel, which leaves almost no sampling error.
        grid, rows = kernel_grid(self.smoothing.kernel, copies), self.observed.whole(copies).rows
        noise = np.tile(grid[:, None], (self.moving.sum(), 1, len(self.observed)))
        return self._jitter(rows, rng.permuted(noise, axis=1).reshape(len(noise), *rows.shape))

    def _jitter(self, rows: np.ndarray, noise: np.ndarray) -> Drawn:
        values = self.numbers.take(rows, axis=1)
        values[self.moving] = self.smoothing.moved(values[self.moving], noise)
        for column, (lower, upper) in self.limits.items():
            values[column] = reflect(values[column], lower, upper)
        return Drawn(rows, values)


def _limits(observed: Observed, population: Smoothed) -> dict[int, tuple[float, float]]:
    names, bounds = observed.names(), population.bounds
    if bounds is None:
        return {}
    if isinstance(bounds, Mapping):
        pairs = {names.index(find_column("bounds", name, names)): bounds[name] for name in bounds}
    else:
        pairs = dict.fromkeys(np.flatnonzero(observed.measured).tolist(), bounds)
    for column, pair in pairs.items():
        lower, upper = _limits_of(pair)
        values = observed.numbers[column]
        outside = values[(values < lower) | (values > upper)]
        if len(outside):
            raise InputError(
                f"bounds={pair!r} leaves out the observed value {outside[0]:g}. Widen the bounds."
            )
    return {column: _limits_of(pair) for column, pair in pairs.items()}

"""The population as a kernel-smoothed sample."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import number, one_of
from nbboot.data.resamples import Resamples, fit_seeds
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.populations.base import Population, Truth, World
from nbboot.populations.errors import Chance
from nbboot.populations.input_laws import jittered_inputs, pool_copies, truth_at
from nbboot.populations.kernels import KERNELS, automatic_bandwidth, kernel_noise
from nbboot.populations.nonparametric import Nonparametric
from nbboot.populations.rows import RowSampler


@dataclass(frozen=True)
class Smoothed(Population):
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

    def check(self, sample: Sample) -> None:
        if self.bounds is not None:
            raise self._does_not_apply(
                "the cube keeps inputs inside their observed range, so it takes no bounds"
            )

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        pool = jittered_inputs(sample, self, pool_copies(sample), rng)
        rows, chance = Nonparametric().plain_world(sample).rows, Chance.of(sample, truth.residuals)
        return SmoothedWorld(pool, truth_at(truth, pool), truth.residuals, rows, self, chance)


@dataclass(frozen=True, eq=False)
class SmoothedWorld:
    pool: np.ndarray
    truth: np.ndarray
    residuals: np.ndarray
    rows: RowSampler
    population: Smoothed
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
        y = self.chance.targets(self.truth[cases], lambda: self._residuals(rows, rng), rng, count)
        return Resamples(fit_seeds(rng, count), counts, y, self.pool[cases])

    def _residuals(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        settings, centred = self.population, self.residuals - self.residuals.mean()
        width = automatic_bandwidth(centred) if settings.bandwidth is None else settings.bandwidth
        noise = width * centred.std() * kernel_noise(settings.kernel, rng, rows.shape)
        return np.asarray((centred[rows] + noise) / np.sqrt(1 + settings.shrink * width**2))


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

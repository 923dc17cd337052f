"""The four populations and a known truth, as sources of training sets for the cube."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtr

from nbboot.data.resamples import Resamples, fit_seeds
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.populations.errors import draw_errors
from nbboot.populations.input_laws import fitted_inputs, jittered_inputs
from nbboot.populations.kernels import automatic_bandwidth, kernel_noise
from nbboot.populations.model_based import ModelBased
from nbboot.populations.nonparametric import Nonparametric
from nbboot.populations.parametric import Parametric
from nbboot.populations.rows import RowSampler
from nbboot.populations.smoothed import Smoothed
from nbboot.populations.splits import units_of
from nbboot.stats.units import Units

# Below this many rows of a class, a plain resample too often holds next to none of it.
RARE_CLASS_ROWS = 20
# New inputs are drawn once, as a large population, so that the pilot predicts them once.
POOL_ROWS = 4_000


class World(Protocol):
    @property
    def size(self) -> int:
        """About how many numbers one replicate holds."""

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples: ...


class Truth(Protocol):
    """What stands for the true function: (row, output) at the sample's rows, and anywhere else."""

    @property
    def fitted(self) -> np.ndarray: ...

    @property
    def residuals(self) -> np.ndarray:
        """Scaled up to the size of the true errors."""

    def predict(self, x: np.ndarray) -> np.ndarray: ...

    def noise(self, x: np.ndarray, truth: np.ndarray) -> np.ndarray: ...


def check_population(population: Any, sample: Sample) -> None:
    """Refuse the settings that describe a statistic's data and have no meaning in a cube."""
    if isinstance(population, Parametric) and population != Parametric():
        problem = "the cube fits its own distribution to the inputs and draws normal errors"
    elif isinstance(population, Smoothed) and population.bounds is not None:
        problem = "the cube keeps inputs inside their observed range, so it takes no bounds"
    elif isinstance(population, ModelBased) and population.target not in (None, sample.target):
        problem = f"the target is {sample.target!r}"
    else:
        if isinstance(population, Nonparametric):
            row_sampler(sample, population, 0)
        return
    raise InputError(
        f"population={population!r} does not apply here: {problem}. "
        f"Give population={population.name!r}."
    )


def row_sampler(sample: Sample, population: Nonparametric, seed: int) -> RowSampler:
    codes = sample.y.astype(int) if sample.has_classes else None
    rare = codes is not None and np.unique_counts(codes).counts.min() < RARE_CLASS_ROWS
    stratify = rare and sample.independent and population.size is None
    return RowSampler(
        len(sample),
        size=population.size,
        refresh=population.refresh,
        strata=np.unique_inverse(sample.y).inverse_indices if stratify else None,
        groups=None if sample.independent else units_of(sample).codes,
        seed=seed,
    )


def make_world(population: Any, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
    if isinstance(population, Nonparametric):
        return RowWorld(row_sampler(sample, population, int(rng.integers(2**32))), len(sample))
    units = units_of(sample)
    alike = units.correlation(truth.residuals)
    errors = Errors(units, alike, sample.has_classes)
    if isinstance(population, ModelBased):
        residuals = truth.residuals if population.leverage else sample.y - truth.fitted[:, 0]
        return ModelWorld(truth.fitted, residuals, population.errors, errors)
    copies = max(2, POOL_ROWS // len(sample))
    if isinstance(population, Smoothed):
        pool = jittered_inputs(sample, population, copies, rng)
    else:
        pool = fitted_inputs(sample, units, copies, rng)
    flat = pool.reshape(-1, pool.shape[-1])
    blocks = np.array_split(flat, 1 + flat.size // 2**19)
    values = np.concatenate([truth.predict(block) for block in blocks])
    pooled = values.reshape(*pool.shape[:2], -1)
    if isinstance(population, Smoothed):
        rows = row_sampler(sample, Nonparametric(), 0)
        return SmoothedWorld(pool, pooled, truth.residuals, rows, population, errors)
    spread = np.sqrt(truth.noise(flat, values)).reshape(pool.shape[:2])
    return ParametricWorld(pool, pooled, spread, errors)


@dataclass(frozen=True, eq=False)
class Errors:
    """Chance that is shared within a unit as far as the sample's residuals are (`alike`)."""

    units: Units
    alike: float
    has_classes: bool

    def normal(self, rng: np.random.Generator, count: int) -> np.ndarray:
        own = rng.standard_normal((count, len(self.units.codes)))
        if not self.alike:
            return own
        shared = rng.standard_normal((count, self.units.count))[:, self.units.codes]
        return np.asarray(np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * own)

    def labels(self, probabilities: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
        uniform = ndtr(self.normal(rng, count))[..., None]
        binary = probabilities.shape[-1] == 1
        below = 1 - probabilities if binary else probabilities.cumsum(axis=-1)[..., :-1]
        return np.asarray((uniform > below).sum(axis=-1), dtype=float)

    @property
    def clusters(self) -> np.ndarray | None:
        return self.units.codes if self.alike else None


@dataclass(frozen=True, eq=False)
class RowWorld:
    rows: RowSampler
    size: int

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        return Resamples(fit_seeds(rng, len(replicates)), self.rows.counts(rng, replicates))


@dataclass(frozen=True, eq=False)
class ModelWorld:
    truth: np.ndarray
    residuals: np.ndarray
    kind: str
    errors: Errors

    @property
    def size(self) -> int:
        return len(self.truth)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, errors = len(replicates), self.errors
        if errors.has_classes:
            y = errors.labels(self.truth, rng, count)
        else:
            drawn = draw_errors(self.kind, self.residuals, rng, count, clusters=errors.clusters)
            y = self.truth[:, 0] + drawn
        return Resamples(fit_seeds(rng, count), y=y)


@dataclass(frozen=True, eq=False)
class ParametricWorld:
    pool: np.ndarray
    truth: np.ndarray
    spread: np.ndarray
    errors: Errors

    @property
    def size(self) -> int:
        return int(self.pool[0].size)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, units = len(replicates), self.errors.units
        copy = rng.integers(len(self.pool), size=(count, units.count))[:, units.codes]
        cases = copy, np.arange(len(units.codes))
        if self.errors.has_classes:
            y = self.errors.labels(self.truth[cases], rng, count)
        else:
            y = self.truth[cases][..., 0] + self.spread[cases] * self.errors.normal(rng, count)
        return Resamples(fit_seeds(rng, count), y=y, x=self.pool[cases])


@dataclass(frozen=True, eq=False)
class SmoothedWorld:
    pool: np.ndarray
    truth: np.ndarray
    residuals: np.ndarray
    rows: RowSampler
    population: Smoothed
    errors: Errors

    @property
    def size(self) -> int:
        return int(self.pool[0].size)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, n = len(replicates), len(self.residuals)
        counts: np.ndarray | None = self.rows.counts(rng, replicates)
        rows = np.broadcast_to(np.arange(n), (count, n))
        # Whole units vary in size, so they stay counts; lone rows each get their own jitter.
        if self.errors.units.count == n and counts is not None:
            rows, counts = (
                np.repeat(rows.ravel(), counts.ravel().astype(int)).reshape(count, n),
                None,
            )
        cases = rng.integers(len(self.pool), size=rows.shape), rows
        if self.errors.has_classes:
            y = self.errors.labels(self.truth[cases], rng, count)
        else:
            y = self.truth[cases][..., 0] + self._residuals(rows, rng)
        return Resamples(fit_seeds(rng, count), counts, y, self.pool[cases])

    def _residuals(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        settings, centred = self.population, self.residuals - self.residuals.mean()
        width = automatic_bandwidth(centred) if settings.bandwidth is None else settings.bandwidth
        noise = width * centred.std() * kernel_noise(settings.kernel, rng, rows.shape)
        return np.asarray((centred[rows] + noise) / np.sqrt(1 + settings.shrink * width**2))


@dataclass(frozen=True, eq=False)
class KnownWorld:
    """Samples from a true function: at the inputs `x`, or at new ones uniform in `box`."""

    truth: Callable[[np.ndarray], np.ndarray]
    spread: Callable[[np.ndarray], np.ndarray]
    x: np.ndarray
    box: np.ndarray | None

    @property
    def size(self) -> int:
        return int(self.x.size)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        shape = (len(replicates), *self.x.shape)
        fresh = None if self.box is None else rng.uniform(self.box[:, 0], self.box[:, 1], shape)
        x = self.x if fresh is None else fresh
        y = self.truth(x) + self.spread(x) * rng.standard_normal(shape[:2])
        return Resamples(fit_seeds(rng, len(replicates)), y=y, x=fresh)

"""The resamples that each population gives a statistic. Fitted distributions are in `laws`."""

import math
from collections.abc import Callable

import numpy as np

from nbboot.data.prepare import prepare
from nbboot.errors import InputError
from nbboot.models.constant import Constant
from nbboot.models.family import Family
from nbboot.populations.base import Design, FindPilot, Source
from nbboot.populations.laws import NormalValues
from nbboot.populations.noise import (
    Smoothing,
    covariance_root,
    draw_errors,
    kernel_grid,
    kernel_noise,
    many_valued,
    random_signs,
    reflect,
)
from nbboot.populations.observed import Drawn, Observed
from nbboot.populations.rows import RowSampler, members, with_replacement, without_replacement
from nbboot.stats.bootstrap.intervals import norm


class RowSource(Source):
    """The sample's own rows, as they are."""

    def __init__(self, observed: Observed, sampler: RowSampler) -> None:
        super().__init__(observed)
        self.sampler = sampler
        self.strata = sampler.strata if len(sampler.strata) > 1 else None
        self.groups = None if sampler.unit_of_row is None else members(sampler.unit_of_row)
        # Runs of about one block are nearly independent, so they serve as a series' units.
        self.starts = None
        if sampler.block is not None:
            runs = max(2, round(sampler.n / sampler.block))
            self.starts = np.arange(runs) * sampler.n // runs
        if sampler.regime != "large":
            self.sampled = sampler.n / sum(sampler.stratum_sizes())
        self.is_plain = not (self.groups or self.strata or self.sampled or sampler.block)
        self.facts = {"regime": sampler.regime}

    def batches(self, picks: np.ndarray) -> list[Drawn]:
        """The resamples made of these (replicate, unit) picks."""
        if self.groups is None:
            return [Drawn(picks, starts=self.starts)]
        sizes = np.array([len(rows) for rows in self.groups])
        by_group, firsts, batches = np.concatenate(self.groups), np.cumsum(sizes) - sizes, []
        for units in picks:
            lengths = sizes[units]
            starts = np.cumsum(lengths) - lengths
            shifts = np.repeat(firsts[units] - starts, lengths)
            batches.append(Drawn(by_group[shifts + np.arange(len(shifts))][None], starts=starts))
        return batches

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        return self.batches(self.sampler.picks(rng, replicates))

    def sample(self) -> Drawn:
        return self.batches(np.arange(self.sampler.units)[None])[0]

    def exchangeable(self) -> list[np.ndarray]:
        return self.sampler.strata if self.groups is None else super().exchangeable()

    def finite_populations(self, replicates: int) -> tuple[list[Drawn], np.ndarray]:
        """Each finite population in full, and the one behind each replicate."""
        epochs = self.sampler.epochs(range(replicates))
        made = map(self.sampler.population, range(epochs[-1] + 1))
        return [Drawn(np.sort(np.concatenate(strata))[None]) for strata in made], epochs

    def jackknife_rows(self, rng: np.random.Generator) -> Drawn:
        return self.sample()

    def acceleration(self, jackknifed: np.ndarray) -> np.ndarray:
        # The skewness of a mean drawn without replacement, over that with replacement.
        share = self.sampled
        return np.asarray(jackknifed * ((1 - 2 * share) / np.sqrt(1 - share) if share < 1 else 0))


class KnownSource(RowSource):
    """The data are the whole population, and samples of `n` are drawn without replacement."""

    is_known, studentizes = True, False

    def __init__(self, observed: Observed, n: int) -> None:
        super().__init__(observed, RowSampler(len(observed)))
        self.n, self.facts = n, {"regime": "known"}

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        return [Drawn(without_replacement(rng, len(self.observed), self.n, len(replicates)))]


class SmoothedSource(Source):
    """Measurements among `numbers` are jittered; labels stay those of the row that was drawn.

    `limits` holds the bounds of some columns, at which values are reflected.
    """

    def __init__(
        self,
        observed: Observed,
        numbers: np.ndarray,
        smooth: Callable[[np.ndarray], Smoothing],
        limits: dict[int, tuple[float, float]],
    ) -> None:
        super().__init__(observed)
        self.numbers, self.moving = numbers, observed.measured & many_valued(numbers)
        self.smoothing, self.limits = smooth(numbers[self.moving]), limits
        self.facts = {key: vars(self.smoothing)[key] for key in ("bandwidth", "kernel", "shrink")}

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


class RegressionSource(Source):
    """The inputs stay as observed, and the column at `place` is the model's fit plus errors."""

    studentizes = False

    def __init__(
        self,
        observed: Observed,
        family: Family,
        place: int,
        kind: str,
        leverage: bool,
        design: Design,
        find_pilot: FindPilot,
    ) -> None:
        super().__init__(observed)
        if family.is_classifier:
            raise InputError(
                f"model={family!r} predicts classes, which have no errors to draw. "
                "Give a regression model, or use the nonparametric population."
            )
        self.column = observed.numeric.index(place)
        frame = observed.frame
        inputs = frame.drop(columns=frame.columns[[place, *design.columns]]).infer_objects()
        target = frame.iloc[:, place].astype(float)
        table = inputs.to_numpy() if observed.all_numeric and not observed.is_frame else inputs
        sample = prepare(table, target, groups=design.groups, task="regression")
        fit = find_pilot(family, sample)
        self.fitted, self.kind, self.clusters = fit.fitted, kind, design.groups
        self.residuals = fit.residuals if leverage else target.to_numpy() - fit.fitted
        self.facts = {"model": repr(family), "target": sample.target, "level": fit.level}

    def _with_errors(self, errors: np.ndarray) -> Drawn:
        """One resample for each row of the (replicate, row) errors."""
        values = np.repeat(self.observed.numbers[:, None], len(errors), axis=1)
        values[self.column] = self.fitted + errors
        return Drawn(np.broadcast_to(np.arange(len(self.observed)), errors.shape), values)

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        count = len(replicates)
        errors = draw_errors(self.kind, self.residuals, rng, count, clusters=self.clusters)
        return [self._with_errors(errors)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        # Each row's errors cancel, so least squares gives back the fitted model exactly.
        if self.kind == "wild":
            errors = np.outer((-1.0) ** np.arange(copies), self.residuals)
        else:
            errors = draw_errors(self.kind, self.residuals, rng, copies)
            errors -= errors.mean(axis=0)
            errors *= self.residuals.std() / (errors.std() or 1)
        return self._with_errors(errors).joined()

    def jackknife_rows(self, rng: np.random.Generator) -> Drawn:
        return self.sample()

    def acceleration(self, jackknifed: np.ndarray) -> np.ndarray:
        return np.zeros_like(jackknifed)  # the jackknife measures the inputs, which stay fixed

    def resized_errors(self) -> Drawn | None:
        if self.kind != "wild" or not self.residuals.any():
            return None
        squares = (self.residuals / norm(self.residuals)) ** 2
        wobble = norm(squares - squares.mean()) / 2  # the relative standard error of their size
        return self._with_errors(np.outer([1 + wobble, -1 - wobble, 1, -1], self.residuals))


def location_source(observed: Observed, model: Constant, kind: str, leverage: bool) -> Source:
    """With no inputs, each column is a constant plus errors of one `kind`."""
    n, numbers = len(observed), observed.numbers
    mean = numbers.mean(axis=1, keepdims=True)
    centre = mean if model.value is None else np.full_like(mean, model.value)
    residuals = numbers - (centre if kind == "wild" else mean)
    if leverage and model.value is None:
        residuals *= math.sqrt(n / (n - 1))
    if kind == "parametric":
        return NormalValues(observed, centre[:, 0], covariance_root(residuals))
    if kind == "smoothed":
        return SmoothedSource(observed, centre + residuals, Smoothing, {})
    return ResidualSource(observed, centre, residuals, kind == "wild")


class ResidualSource(Source):
    """Each column's `centre` plus the residuals of rows that are drawn with replacement.

    No row's error is tied to its place, so `wild` errors are drawn as well as flipped. Flipping
    alone would leave the spread of every resample the same.
    """

    def __init__(
        self, observed: Observed, centre: np.ndarray, residuals: np.ndarray, wild: bool
    ) -> None:
        super().__init__(observed)
        self.centre, self.residuals, self.wild = centre, residuals, wild

    def _located(self, rows: np.ndarray, signs: np.ndarray | float) -> Drawn:
        return Drawn(rows, self.centre[..., None] + signs * self.residuals.take(rows, axis=1))

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        shape = (len(replicates), len(self.observed))
        rows = with_replacement(rng, shape[1], shape)
        return [self._located(rows, random_signs(rng, shape) if self.wild else 1)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        signs = np.repeat((-1.0) ** np.arange(copies), len(self.observed))
        return self._located(self.observed.whole(copies).rows, signs if self.wild else 1)

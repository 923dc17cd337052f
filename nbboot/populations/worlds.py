"""The training sets that each population gives a model.

All but copies of the rows draw new targets around what stands for the truth. New inputs resemble
the sample's, stay inside its range, and have gaps as it has. A weight stays with its kind of row.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from nbboot.data.sample import Resamples, Sample, fit_seeds
from nbboot.outcomes.base import Law, PilotRows
from nbboot.populations.base import Truth
from nbboot.populations.noise import (
    Smoothing,
    column_ranges,
    draw_errors,
    kernel_noise,
    many_valued,
    matrix_root,
    reflect,
    second_moments,
)
from nbboot.populations.rows import RowSampler
from nbboot.populations.splits import units_of
from nbboot.stats.units import Units

# New inputs are drawn once, as a large population, so that the pilot predicts them once.
POOL_ROWS = 4_000
# Rows with a gap get distributions of their own if they are enough to show a mean and a spread.
GAP_STRATUM_ROWS = 5
# Each stratum costs a fit for every input, so a large table has no more than this many.
MOST_GAP_STRATA = 100
# So do the rows between these quantiles of the weights, and of the exposures.
BANDS = (0.25, 0.5, 0.75)
# A drawn error keeps this many binary digits.
DRAWN_BITS = 14
# Rounds of proportional fitting, which finds how the weights depend on the target.
FITTING_ROUNDS = 50
# To see how alike a unit's targets come out, this many are drawn with each of these correlations.
TRIAL_ROWS, TRIAL_LIKENESS = 20_000, (0.0, 0.25, 0.5, 0.75, 0.95)
BETA_GRID = (1 - np.cos(np.linspace(0, np.pi, 257))) / 2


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


@dataclass(frozen=True, eq=False)
class RowWorld:
    rows: RowSampler
    size: int

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        return Resamples(fit_seeds(rng, len(replicates)), self.rows.counts(rng, replicates))


class Chance:
    """Chance that is shared within a unit as far as the sample's residuals are (`alike`).

    Where weights depend on the target, as when cases were oversampled, new targets are sampled as
    unevenly, and each takes the weight that its stratum `stands_for`.
    """

    def __init__(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> None:
        self.units, self.weights = units_of(sample), sample.weights
        self.alike = self.units.correlation(truth.residuals)
        self.clusters = self.units.codes if self.alike else None
        pilot = PilotRows(sample.x, sample.y, sample.weights, truth.fitted, truth.residuals)
        self.law, self.stands_for = sample.outcome.law(pilot, rng), None
        if self.law is not None and sample.weights is not None:
            # Whatever the truth gets wrong of the strata's shares, it gets wrong in both.
            plain, weighted = (
                _stratum_weights(self.law, truth.fitted, weights)
                for weights in (np.ones(len(sample)), sample.weights)
            )
            self.stands_for = plain / weighted
        if self.alike and self.law is not None:
            self._match_likeness(sample, truth.fitted, rng)

    def _match_likeness(self, sample: Sample, fitted: np.ndarray, rng: np.random.Generator) -> None:
        """A law's targets are less alike than the chance behind them, which must make that up."""
        wanted, count, reached = self.alike, 1 + TRIAL_ROWS // len(sample), [0.0]
        units = Units((self.units.codes + self.units.count * np.arange(count)[:, None]).ravel())
        for alike in TRIAL_LIKENESS[1:]:
            self.alike = alike
            y = np.concatenate(self.targets(fitted, lambda: fitted, rng, count)[1])
            misses = sample.outcome.misses(y, np.tile(fitted, (count, 1)))
            reached.append(units.correlation(misses[:, -1]))
        self.alike = float(np.interp(wanted, np.maximum.accumulate(reached), TRIAL_LIKENESS))

    def normal(self, rng: np.random.Generator, count: int) -> np.ndarray:
        own = rng.standard_normal((count, len(self.units.codes)))
        if not self.alike:
            return own
        shared = rng.standard_normal((count, self.units.count))[:, self.units.codes]
        return np.asarray(np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * own)

    def targets(
        self,
        truth: np.ndarray,
        errors: Callable[[], np.ndarray],
        rng: np.random.Generator,
        count: int,
        rows: np.ndarray | None = None,
    ) -> tuple[np.ndarray | None, np.ndarray]:
        """New targets around `truth`, after the (count, row) counts that give them their weights.

        Each takes after one of `rows`, by default that in its place. `errors` serve a quantity.
        """
        law, weights = self.law, self.weights
        rows = np.arange(len(self.units.codes)) if rows is None else rows
        counts = None if weights is None else np.ones((count, 1)) * weights[rows] / weights
        if law is None:
            return counts, _with_errors(truth[..., 0], errors())
        share = ndtr(self.normal(rng, count))
        if self.stands_for is not None:
            stratum, share = _sampled_unevenly(share, law.cuts(truth, rows), self.stands_for)
            counts = counts * (self.stands_for[stratum] / self.stands_for[law.strata[rows]])
        return counts, law.quantile(truth, rows, share)

    def enlargement(self, residuals: np.ndarray, noise: np.ndarray) -> float:
        """For errors of variance `noise` that ignore the weights: the factor that makes a weighted
        mean of them vary as that of the `residuals` does."""
        if self.weights is None or not noise.any():
            return 1.0
        return float(np.sqrt(self.weights**2 @ residuals**2 / (self.weights**2 * noise).sum()))


def _with_errors(truth: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Rounded, or the last digits of `truth`, which differ between processors, would decide the
    ties in a user's trees."""
    targets, size = truth + errors, np.abs(errors).mean()
    step = np.ldexp(1.0, np.frexp(size)[1] - DRAWN_BITS)
    return np.asarray(np.rint(targets / step) * step if size else targets)


def _stratum_weights(law: Law, fitted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Those with which the truth gives each stratum as much of the rows' `counts` as it has."""
    chances = np.diff(law.cuts(fitted, np.arange(len(fitted))), prepend=0, append=1).clip(1e-12)
    seen, weights = np.bincount(law.strata, counts, chances.shape[1]), np.ones(chances.shape[1])
    for _ in range(FITTING_ROUNDS):
        sampled = chances / weights
        weights *= (counts / sampled.sum(axis=1) @ sampled + 0.5) / (seen + 0.5)
    return weights


def _sampled_unevenly(
    share: np.ndarray, cuts: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The stratum and new place of uniform shares, if each stratum is met at 1 / its weight."""
    widths = np.diff(cuts, prepend=0, append=1).clip(0) / weights
    ends = widths.cumsum(axis=-1)
    reached = share[..., None] * ends[..., -1:]
    passed = np.clip(reached - (ends - widths), 0, widths)
    return (reached > ends[..., :-1]).sum(axis=-1), passed @ weights


class ModelWorld:
    """The sample's own inputs, with new errors of one `kind`."""

    def __init__(
        self, sample: Sample, truth: Truth, rng: np.random.Generator, kind: str, leverage: bool
    ) -> None:
        self.truth, self.kind, self.size = truth.fitted, kind, len(sample)
        self.residuals = truth.residuals if leverage else (sample.targets() - truth.fitted)[:, 0]
        self.chance = Chance(sample, truth, rng)
        if kind != "wild":  # the others pool the residuals
            factor = self.chance.enlargement(self.residuals, self.residuals.var(keepdims=True))
            self.residuals = factor * self.residuals

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, chance = len(replicates), self.chance

        def errors() -> np.ndarray:
            return draw_errors(self.kind, self.residuals, rng, count, clusters=chance.clusters)

        counts, y = chance.targets(self.truth, errors, rng, count)
        return Resamples(fit_seeds(rng, count), counts, y)


class ParametricWorld:
    """Inputs from fitted distributions, with normal errors of the spread that the truth has."""

    def __init__(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> None:
        self.chance, self.size = Chance(sample, truth, rng), sample.x.size
        self.pool = _fitted_inputs(sample, self.chance.units, rng)
        self.truth = _truth_at(truth, self.pool)
        exposure = sample.outcome.exposure(sample.y)
        noise = np.array(
            [truth.noise(*at, exposure) for at in zip(self.pool, self.truth, strict=True)]
        )
        self.spread = np.sqrt(noise) * self.chance.enlargement(truth.residuals, noise.mean(axis=0))

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, chance, units = len(replicates), self.chance, self.chance.units
        copy = rng.integers(len(self.pool), size=(count, units.count))[:, units.codes]
        cases = copy, np.arange(len(units.codes))
        counts, y = chance.targets(
            self.truth[cases], lambda: self.spread[cases] * chance.normal(rng, count), rng, count
        )
        return Resamples(fit_seeds(rng, count), counts, y, self.pool[cases])


class SmoothedWorld:
    """The sample's `rows`, with kernel noise on their inputs and on their residuals."""

    def __init__(
        self,
        sample: Sample,
        truth: Truth,
        rng: np.random.Generator,
        rows: RowSampler,
        smooth: Callable[[np.ndarray], Smoothing],
    ) -> None:
        self.chance, self.size, self.rows = Chance(sample, truth, rng), sample.x.size, rows
        self.pool = _jittered_inputs(sample, smooth, rng)
        self.truth = _truth_at(truth, self.pool)
        self.residuals = truth.residuals - np.average(truth.residuals, weights=sample.weights)
        self.smoothing = smooth(self.residuals[None])
        if sample.weights is not None:  # they shrink toward their weighted mean
            self.smoothing.mean = np.zeros(1)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, n = len(replicates), len(self.residuals)
        counts = self.rows.counts(rng, replicates)
        rows = np.broadcast_to(np.arange(n), (count, n))
        # Whole units vary in size, so they stay counts; lone rows each get their own jitter.
        if lone := self.chance.units.count == n:
            rows = np.repeat(rows.ravel(), counts.ravel().astype(int)).reshape(count, n)
        cases = rng.integers(len(self.pool), size=rows.shape), rows

        def errors() -> np.ndarray:
            return np.asarray(self.smoothing.jittered(self.residuals[None, rows], rng)[0])

        factors, y = self.chance.targets(self.truth[cases], errors, rng, count, rows)
        # A law draws each target afresh, so copies of a unit would count its chance twice over.
        if not lone and self.chance.law is None:
            factors = counts if factors is None else counts * factors
        return Resamples(fit_seeds(rng, count), factors, y, self.pool[cases])


def _pool_copies(sample: Sample) -> int:
    return max(2, POOL_ROWS // len(sample))


def _truth_at(truth: Truth, pool: np.ndarray) -> np.ndarray:
    """(copy, row, output) at a pool of (copy, row, input)."""
    flat = pool.reshape(-1, pool.shape[-1])
    blocks = np.array_split(flat, 1 + flat.size // 2**19)
    return np.concatenate([truth.predict(block) for block in blocks]).reshape(*pool.shape[:2], -1)


def _continuous_inputs(sample: Sample) -> np.ndarray:
    """A date with cycles keeps to the observed ones: a nudge would put it on any day or hour."""
    return np.asarray(sample.layout.numeric & ~sample.layout.cyclic & many_valued(sample.x.T))


def _jittered_inputs(
    sample: Sample, smooth: Callable[[np.ndarray], Smoothing], rng: np.random.Generator
) -> np.ndarray:
    """(copy, row, input): each row moved by kernel noise, reflected at the observed range.

    A row shrinks toward the rows with gaps like its own, which keeps what the gaps go with.
    """
    drawn = np.repeat(sample.x[None], _pool_copies(sample), axis=0)
    places = np.flatnonzero(_continuous_inputs(sample))
    strata = _gap_strata(np.hstack([np.isnan(sample.x), _bands(sample)]), np.arange(len(sample)))
    columns, centres = sample.x[:, places].T, np.zeros((len(places), len(sample)))
    for column, centre in zip(columns, centres, strict=True):
        for rows in _known_rows(column, strata):
            centre[rows] = column[rows].mean()
    ranges, offsets = np.hstack(column_ranges(columns)), columns - centres
    smoothing, pool = smooth(offsets), drawn.reshape(-1, drawn.shape[-1])
    for block in np.array_split(np.arange(len(pool)), 1 + pool.size // 2**18):
        rows = block % len(sample)
        noise = kernel_noise(smoothing.kernel, rng, (len(block), len(places)))
        moved = centres[:, rows] + smoothing.moved(offsets[:, rows], noise.T)
        for place, values, (low, high) in zip(places, moved, ranges, strict=True):
            pool[block, place] = reflect(values, low, high)
    return drawn


def _fitted_inputs(sample: Sample, units: Units, rng: np.random.Generator) -> np.ndarray:
    """(copy, row, input) from beta distributions over each range, joined by a normal copula.

    Rows of one unit are as alike as they are in the sample. Labels keep their observed shares.
    A new row has the gaps of a row of the sample, and its distributions are those of the rows
    with such gaps, so that gaps go with the other inputs as they do in the sample. Weights and
    exposures stay in their places, and go with the inputs in the same way.
    """
    x, gaps, bands = sample.x, np.isnan(sample.x), _bands(sample)
    strata = _gap_strata(np.hstack([gaps, bands]), np.arange(len(x)))
    drawn = _correlated_scores(x, strata, units, _pool_copies(sample), rng)
    ndtr(drawn, out=drawn)
    for place, continuous in enumerate(_continuous_inputs(sample)):
        column = x[:, place]
        for rows in _known_rows(column, strata):
            shares, known = drawn[:, rows, place], np.sort(column[rows])
            if continuous and np.ptp(known):
                values = _beta_quantiles(known, np.nanmin(column), np.nanmax(column), shares)
            else:
                values = known[np.minimum(shares * len(known), len(known) - 1).astype(int)]
            drawn[:, rows, place] = values
    drawn[:, gaps] = np.nan
    if gaps.any() and units.count == len(x) and not bands.any():  # so that their number varies too
        for copy in drawn:
            rng.shuffle(copy)
    return drawn


def _bands(sample: Sample) -> np.ndarray:
    """(row, flag): whether a row's weight, or its exposure, lies above or below each of `BANDS`."""
    sizes = [one for one in (sample.weights, sample.outcome.exposure(sample.y)) if one is not None]
    apart = np.hstack([one[:, None] - np.quantile(one, BANDS, method="lower") for one in sizes])
    return np.hstack([apart > 0, apart < 0])


def _gap_strata(gaps: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """`rows`, parted again and again by the input whose gaps part them most evenly."""
    empty = gaps[rows].sum(axis=0)
    smaller_side = np.minimum(empty, len(rows) - empty)
    if smaller_side.max() < max(GAP_STRATUM_ROWS, len(gaps) // MOST_GAP_STRATA):
        return [rows]
    side = gaps[rows, smaller_side.argmax()]
    return _gap_strata(gaps, rows[side]) + _gap_strata(gaps, rows[~side])


def _known_rows(column: np.ndarray, strata: list[np.ndarray]) -> list[np.ndarray]:
    """For each stratum that has any, its rows with a value in this column."""
    known = (rows[~np.isnan(column[rows])] for rows in strata)
    return [rows for rows in known if len(rows)]


def _normal_scores(values: np.ndarray) -> np.ndarray:
    _, codes, ties = np.unique(values, return_inverse=True, return_counts=True)
    score = ndtri((ties.cumsum() - ties / 2) / len(values))[codes]
    return np.asarray((score - score.mean()) / (score.std() or 1))


def _correlated_scores(
    x: np.ndarray, strata: list[np.ndarray], units: Units, copies: int, rng: np.random.Generator
) -> np.ndarray:
    """Normal draws that go together as the inputs' normal scores do, within and between units."""
    scores, shared = np.empty(x.shape), np.empty(x.shape)
    for place, column in enumerate(x.T):
        # A gap has no score, and nor has a value that is the only one in its stratum.
        score, scored = np.zeros(len(x)), np.zeros(len(x))
        for rows in _known_rows(column, strata):
            score[rows], scored[rows] = _normal_scores(column[rows]), np.ptp(column[rows]) > 0
        unit_means = units.sums(score) / np.maximum(units.sums(scored), 1)
        shared[:, place] = np.where(scored, unit_means[units.codes], np.nan)
        scores[:, place] = np.where(scored, score, np.nan)
    total, of_units = second_moments(scores.T), second_moments(shared.T)
    within, between = matrix_root(total - of_units).T, matrix_root(of_units).T
    del scores, shared
    drawn = np.empty((copies, *x.shape))
    for copy in drawn:
        copy[:] = (rng.standard_normal((units.count, x.shape[1])) @ between)[units.codes]
        if units.count < len(x):
            copy += rng.standard_normal(x.shape) @ within
    return drawn


def _beta_quantiles(known: np.ndarray, low: float, high: float, shares: np.ndarray) -> np.ndarray:
    """Of the beta distribution from `low` to `high` that has the mean and spread of `known`."""
    unit = (known - low) / (high - low)
    mean = unit.mean()
    strength = max(mean * (1 - mean) / unit.var() - 1, 1e-3)
    cumulative = betainc(mean * strength, (1 - mean) * strength, BETA_GRID)
    return np.asarray(
        np.minimum(low + (high - low) * np.interp(shares, cumulative, BETA_GRID), high)
    )

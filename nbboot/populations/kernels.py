"""Kernel smoothing, and the new inputs and errors that are drawn around a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from nbboot.data.sample import Sample
from nbboot.outcomes.base import Draw, Outcome
from nbboot.populations.base import Truth
from nbboot.populations.splits import units_of
from nbboot.stats.units import Units


def _gaussian(share: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return np.asarray(ndtri(share))


def _triangular(share: np.ndarray) -> np.ndarray:
    tail = np.minimum(share, 1 - share)
    return np.asarray(np.sign(share - 0.5) * (1 - np.sqrt(2 * tail)) * np.sqrt(6))


# Each kernel is its quantile function.
KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gaussian": _gaussian,
    "epanechnikov": lambda share: 2 * np.sqrt(5) * np.sin(np.arcsin(2 * share - 1) / 3),
    "triangular": _triangular,
    "uniform": lambda share: np.sqrt(3) * (2 * share - 1),
}


def kernel_noise(kernel: str, rng: np.random.Generator, shape: int | tuple[int, ...]) -> np.ndarray:
    """Draws from the kernel, with mean 0 and variance 1."""
    if kernel == "gaussian":
        return rng.standard_normal(shape)
    return KERNELS[kernel](rng.random(shape))


def kernel_grid(kernel: str, count: int) -> np.ndarray:
    """Evenly spaced quantiles with mean 0 and variance 1: the kernel without sampling error."""
    grid = KERNELS[kernel]((np.arange(count) + 0.5) / count)
    return np.asarray(grid / grid.std())


def automatic_bandwidth(values: np.ndarray) -> float:
    """Silverman's rule for (n,) or (n, d) values, as a multiple of their standard deviation.

    One column gets the robust form, R's `bw.nrd0`. The standard deviation divides by n.
    """
    columns = np.reshape(values, (len(values), -1))
    columns = columns[~np.isnan(columns).all(axis=1)] if columns.size else columns
    n, width = columns.shape
    if width > 1:
        return float((4 / (width + 2) / n) ** (1 / (width + 4)))
    if not width or not np.ptp(columns):
        return 0.0
    scaled = (columns - columns.mean()) / np.ptp(columns)
    spread = scaled.std(ddof=1)
    lower, upper = np.quantile(scaled, [0.25, 0.75])
    return float(0.9 * (min(spread, (upper - lower) / 1.34) or spread) * n**-0.2 / scaled.std())


def column_ranges(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(column, 1) the least and the greatest of (column, row) values, passing over gaps."""
    return np.fmin.reduce(columns, axis=1)[:, None], np.fmax.reduce(columns, axis=1)[:, None]


def many_valued(columns: np.ndarray) -> np.ndarray:
    """Which columns have more than two values; the others are labels in all but name."""
    low, high = column_ranges(columns)
    return np.asarray(((columns > low) & (columns < high)).any(axis=1))


def second_moments(columns: np.ndarray) -> np.ndarray:
    """Of (column, row) values. With gaps, each comes from the rows that hold both its columns."""
    gaps = np.isnan(columns)
    if not gaps.any():
        return np.asarray(columns @ columns.T / columns.shape[1])
    filled, known = np.where(gaps, 0, columns), 1.0 - gaps
    return np.asarray(filled @ filled.T / np.maximum(known @ known.T, 1))


def matrix_root(moments: np.ndarray) -> np.ndarray:
    """R with R R' these second moments, even singular ones.

    Moments from different rows can contradict each other, and then the diagonal prevails.
    """
    variances, axes = np.linalg.eigh(moments)
    variances[variances < 1e-14 * variances.max(initial=0)] = 0
    root = (axes * np.sqrt(variances)) @ axes.T
    wanted, reached = np.sqrt(np.diag(moments).clip(0)), np.linalg.norm(root, axis=1)
    return np.asarray(root * (wanted / np.where(reached > 0, reached, 1))[:, None])


def covariance_root(columns: np.ndarray) -> np.ndarray:
    """R with R R' the covariance (divisor n) of (column, row) values."""
    centred = columns - column_ranges(columns)[0]  # equal values become exact zeros
    centred -= np.nanmean(centred, axis=1, keepdims=True)
    spread = np.nanstd(centred, axis=1, keepdims=True)
    standard = centred / np.where(spread > 0, spread, 1)
    return np.asarray(spread * matrix_root(second_moments(standard)))


def mixed(root: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Independent (column, ...) noise of unit variance, given the covariance of `root`."""
    return np.asarray(root[0, 0] * noise if len(root) == 1 else np.tensordot(root, noise, 1))


@dataclass(frozen=True, eq=False)
class Smoothing:
    """Kernel noise that is correlated like some columns. A gap stays a gap."""

    kernel: str
    bandwidth: float
    mean: np.ndarray
    root: np.ndarray
    divisor: float

    @classmethod
    def fit(
        cls,
        columns: np.ndarray,
        bandwidth: float | None = None,
        kernel: str = "gaussian",
        shrink: bool = True,
    ) -> Self:
        """To (column, row) values. `shrink` pulls toward the mean, which keeps their variance."""
        if bandwidth is None:
            bandwidth = automatic_bandwidth(columns.T)
        root = bandwidth * covariance_root(columns)
        divisor = float(np.hypot(1, bandwidth)) if shrink else 1.0
        return cls(kernel, bandwidth, np.nanmean(columns, axis=1), root, divisor)

    def moved(self, values: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """(column, ...) values, moved by independent `noise` of unit variance."""
        mean = np.expand_dims(self.mean, tuple(range(1, values.ndim)))
        return np.asarray(mean + (values - mean + mixed(self.root, noise)) / self.divisor)

    def jittered(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.moved(values, kernel_noise(self.kernel, rng, values.shape))


def reflect(values: np.ndarray, lower: float, upper: float) -> np.ndarray:
    """Values past a bound, mirrored back inside."""
    if np.isfinite(upper - lower):
        folded = upper - np.abs((values - lower) % (2 * (upper - lower)) - (upper - lower))
        return np.where((values < lower) | (values > upper), np.maximum(folded, lower), values)
    if np.isfinite(lower):
        return np.where(values < lower, 2 * lower - values, values)
    return np.where(values > upper, 2 * upper - values, values)


ERROR_KINDS = ("wild", "nonparametric", "parametric", "smoothed")


def random_signs(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return 2.0 * rng.integers(2, size=shape, dtype=np.bool_) - 1


def draw_errors(
    kind: str,
    residuals: np.ndarray,
    rng: np.random.Generator,
    count: int,
    *,
    clusters: np.ndarray | None = None,
) -> np.ndarray:
    """(count, n) errors of mean zero, from residuals that are already adjusted for leverage.

    Wild errors keep each row's residual and flip its sign, one sign for each of `clusters`
    (codes from 0). The other kinds pool the centred residuals and keep the pool's variance.
    """
    shape = (count, len(residuals))
    if kind == "wild":
        if clusters is None:
            return np.asarray(residuals * random_signs(rng, shape))
        return np.asarray(residuals * random_signs(rng, (count, clusters.max() + 1))[:, clusters])
    pool = residuals - residuals.mean()
    if kind == "parametric":
        return np.asarray(pool.std() * rng.standard_normal(shape))
    drawn: np.ndarray = pool[rng.integers(len(pool), size=shape)]
    if kind == "nonparametric":
        return drawn
    return np.asarray(Smoothing.fit(pool[None]).jittered(drawn[None], rng)[0])


@dataclass(frozen=True, eq=False)
class Chance:
    """Chance that is shared within a unit as far as the sample's residuals are (`alike`)."""

    units: Units
    alike: float
    outcome: Outcome

    @classmethod
    def of(cls, sample: Sample, residuals: np.ndarray) -> Self:
        units = units_of(sample)
        return cls(units, units.correlation(residuals), sample.outcome)

    @property
    def clusters(self) -> np.ndarray | None:
        return self.units.codes if self.alike else None

    def normal(self, rng: np.random.Generator, count: int) -> np.ndarray:
        own = rng.standard_normal((count, len(self.units.codes)))
        if not self.alike:
            return own
        shared = rng.standard_normal((count, self.units.count))[:, self.units.codes]
        return np.asarray(np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * own)

    def targets(
        self, truth: np.ndarray, errors: Draw, rng: np.random.Generator, count: int
    ) -> np.ndarray:
        """(count, row) new targets around `truth`; `errors` draws in the target's units."""
        return self.outcome.draw(truth, errors, lambda: self.normal(rng, count))


# New inputs are drawn once, as a large population, so that the pilot predicts them once.
POOL_ROWS = 4_000
# Rows with a gap get distributions of their own if they are enough to show a mean and a spread.
GAP_STRATUM_ROWS = 5
# Each stratum costs a fit for every input, so a large table has no more than this many.
MOST_GAP_STRATA = 100
BETA_GRID = (1 - np.cos(np.linspace(0, np.pi, 257))) / 2


def pool_copies(sample: Sample) -> int:
    return max(2, POOL_ROWS // len(sample))


def truth_at(truth: Truth, pool: np.ndarray) -> np.ndarray:
    """(copy, row, output) at a pool of (copy, row, input)."""
    flat = pool.reshape(-1, pool.shape[-1])
    blocks = np.array_split(flat, 1 + flat.size // 2**19)
    return np.concatenate([truth.predict(block) for block in blocks]).reshape(*pool.shape[:2], -1)


def continuous_inputs(sample: Sample) -> np.ndarray:
    return np.asarray(sample.layout.numeric & many_valued(sample.x.T))


def fitted_inputs(
    sample: Sample, units: Units, copies: int, rng: np.random.Generator
) -> np.ndarray:
    """(copy, row, input) from beta distributions over each range, joined by a normal copula.

    Rows of one unit are as alike as they are in the sample. Labels keep their observed shares.
    A new row has the gaps of a row of the sample, and its distributions are those of the rows
    with such gaps, so that gaps go with the other inputs as they do in the sample.
    """
    x, gaps = sample.x, np.isnan(sample.x)
    strata = _gap_strata(gaps, np.arange(len(x)))
    drawn = _correlated_scores(x, strata, units, copies, rng)
    ndtr(drawn, out=drawn)
    for place, continuous in enumerate(continuous_inputs(sample)):
        column = x[:, place]
        for rows in _known_rows(column, strata):
            shares, known = drawn[:, rows, place], np.sort(column[rows])
            if continuous and np.ptp(known):
                values = _beta_quantiles(known, np.nanmin(column), np.nanmax(column), shares)
            else:
                values = known[np.minimum(shares * len(known), len(known) - 1).astype(int)]
            drawn[:, rows, place] = values
    drawn[:, gaps] = np.nan
    if gaps.any() and units.count == len(x):  # so that the number of gaps varies by resample too
        for copy in drawn:
            rng.shuffle(copy)
    return drawn


def gap_centres(sample: Sample, places: np.ndarray) -> np.ndarray:
    """(input, row) for the inputs at `places`: their mean among rows with gaps like this row's."""
    strata = _gap_strata(np.isnan(sample.x), np.arange(len(sample)))
    centres = np.zeros((len(places), len(sample)))
    for centre, place in zip(centres, places, strict=True):
        for rows in _known_rows(sample.x[:, place], strata):
            centre[rows] = sample.x[rows, place].mean()
    return centres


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

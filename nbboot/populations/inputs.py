"""New inputs that resemble the sample's, stay inside its range, and have gaps as it has."""

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from nbboot.data.sample import Sample
from nbboot.populations.base import Truth
from nbboot.populations.kernels import many_valued, matrix_root, second_moments
from nbboot.stats.units import Units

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

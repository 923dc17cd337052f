"""New inputs that resemble the sample's and stay inside its range."""

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from nbboot.data.sample import Sample
from nbboot.populations.kernels import automatic_bandwidth, kernel_noise
from nbboot.populations.smoothed import Smoothed
from nbboot.stats.units import Units

BETA_GRID = (1 - np.cos(np.linspace(0, np.pi, 257))) / 2


def _continuous(sample: Sample) -> np.ndarray:
    """Numeric inputs with more than two values; the others are labels in all but name."""
    x = sample.x
    between = ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)
    return np.asarray(sample.layout.numeric & between)


def _correlated(noise: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give independent unit `noise` the second moments of the rows of `values`."""
    spread, axes = np.linalg.eigh(values.T @ values / len(values))
    return np.asarray(noise @ ((axes * np.sqrt(spread.clip(0))) @ axes.T))


def fitted_inputs(
    sample: Sample, units: Units, copies: int, rng: np.random.Generator
) -> np.ndarray:
    """(copy, row, input) from beta distributions over each range, joined by a normal copula.

    Rows of one unit are as alike as they are in the sample. Labels keep their observed shares.
    """
    x, ordered = sample.x, np.sort(sample.x, axis=0)
    rows, width = x.shape
    ranks = [
        np.searchsorted(known, column) + np.searchsorted(known, column, side="right")
        for known, column in zip(ordered.T, x.T, strict=True)
    ]
    scores = ndtri(np.transpose(ranks) / (2 * rows))
    scores -= scores.mean(axis=0)
    scores /= np.where(scores.std(axis=0) > 0, scores.std(axis=0), 1)
    shared = (units.sums(scores.T) / units.sizes).T[units.codes]
    z = _correlated(rng.standard_normal((copies, units.count, width)), shared)[:, units.codes]
    if units.count < rows:
        z += _correlated(rng.standard_normal(z.shape), scores - shared)
    drawn = ndtr(z)
    for place, continuous in enumerate(_continuous(sample)):
        shares, known = drawn[..., place], ordered[:, place]
        if continuous:
            shares[:] = _beta_quantiles(known, shares)
        else:
            shares[:] = known[np.minimum(shares * rows, rows - 1).astype(int)]
    return np.asarray(drawn)


def _beta_quantiles(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    low, high = ordered[0], ordered[-1]
    unit = (ordered - low) / (high - low)
    mean = unit.mean()
    strength = max(mean * (1 - mean) / unit.var() - 1, 1e-3)
    cumulative = betainc(mean * strength, (1 - mean) * strength, BETA_GRID)
    return np.asarray(
        np.minimum(low + (high - low) * np.interp(shares, cumulative, BETA_GRID), high)
    )


def jittered_inputs(
    sample: Sample, population: Smoothed, copies: int, rng: np.random.Generator
) -> np.ndarray:
    """(copy, row, input): each row moved by kernel noise, reflected at the observed range."""
    drawn = np.repeat(sample.x[None], copies, axis=0)
    moving = _continuous(sample)
    if not moving.any():
        return drawn
    x = sample.x[:, moving]
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    width = automatic_bandwidth(z) if population.bandwidth is None else population.bandwidth
    low, high, span = x.min(axis=0), x.max(axis=0), np.ptp(z, axis=0)
    for copy in drawn:
        moved = z + width * _correlated(kernel_noise(population.kernel, rng, z.shape), z)
        moved /= np.sqrt(1 + population.shrink * width**2)
        inside = 1 - np.abs((moved - z.min(axis=0)) / span % 2 - 1)
        copy[:, moving] = np.minimum(low + inside * (high - low), high)
    return drawn

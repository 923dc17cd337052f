"""New inputs that resemble the sample's and stay inside its range."""

from typing import Any

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from nbboot.data.sample import Sample
from nbboot.populations.base import Truth
from nbboot.populations.kernels import automatic_bandwidth, kernel_noise
from nbboot.stats.units import Units

# New inputs are drawn once, as a large population, so that the pilot predicts them once.
POOL_ROWS = 4_000
BETA_GRID = (1 - np.cos(np.linspace(0, np.pi, 257))) / 2


def pool_copies(sample: Sample) -> int:
    return max(2, POOL_ROWS // len(sample))


def truth_at(truth: Truth, pool: np.ndarray) -> np.ndarray:
    """(copy, row, output) at a pool of (copy, row, input)."""
    flat = pool.reshape(-1, pool.shape[-1])
    blocks = np.array_split(flat, 1 + flat.size // 2**19)
    return np.concatenate([truth.predict(block) for block in blocks]).reshape(*pool.shape[:2], -1)


def _continuous(sample: Sample) -> np.ndarray:
    """Numeric inputs with more than two values; the others are labels in all but name."""
    x = sample.x
    between = ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)
    return np.asarray(sample.layout.numeric & between)


def _root_moments(values: np.ndarray) -> np.ndarray:
    """The matrix that gives independent unit noise the second moments of these rows."""
    spread, axes = np.linalg.eigh(values.T @ values / len(values))
    return np.asarray((axes * np.sqrt(spread.clip(0))) @ axes.T)


def fitted_inputs(
    sample: Sample, units: Units, copies: int, rng: np.random.Generator
) -> np.ndarray:
    """(copy, row, input) from beta distributions over each range, joined by a normal copula.

    Rows of one unit are as alike as they are in the sample. Labels keep their observed shares.
    """
    rows = len(sample)
    drawn = _correlated_scores(sample.x, units, copies, rng)
    ndtr(drawn, out=drawn)
    for place, continuous in enumerate(_continuous(sample)):
        shares, known = drawn[..., place], np.sort(sample.x[:, place])
        if continuous:
            shares[:] = _beta_quantiles(known, shares)
        else:
            shares[:] = known[np.minimum(shares * rows, rows - 1).astype(int)]
    return drawn


def _correlated_scores(
    x: np.ndarray, units: Units, copies: int, rng: np.random.Generator
) -> np.ndarray:
    """Normal draws that go together as the inputs' normal scores do, within and between units."""
    own, shared = np.empty(x.shape), np.empty(x.shape)
    for place, column in enumerate(x.T):
        _, codes, ties = np.unique(column, return_inverse=True, return_counts=True)
        score = ndtri((ties.cumsum() - ties / 2) / len(x))[codes]
        score = (score - score.mean()) / (score.std() or 1)
        shared[:, place] = (units.sums(score) / units.sizes)[units.codes]
        own[:, place] = score - shared[:, place]
    within, between = _root_moments(own), _root_moments(shared)
    del own, shared
    drawn = np.empty((copies, *x.shape))
    for copy in drawn:
        copy[:] = (rng.standard_normal((units.count, x.shape[1])) @ between)[units.codes]
        if units.count < len(x):
            copy += rng.standard_normal(x.shape) @ within
    return drawn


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
    sample: Sample, population: Any, copies: int, rng: np.random.Generator
) -> np.ndarray:
    """(copy, row, input): each row moved by kernel noise, reflected at the observed range."""
    drawn = np.repeat(sample.x[None], copies, axis=0)
    moving = _continuous(sample)
    if not moving.any():
        return drawn
    z = sample.x[:, moving]
    low, high, mean, spread = z.min(axis=0), z.max(axis=0), z.mean(axis=0), z.std(axis=0)
    z -= mean
    z /= spread
    width = automatic_bandwidth(z) if population.bandwidth is None else population.bandwidth
    root, rows = width * _root_moments(z), drawn.reshape(-1, drawn.shape[-1])
    for block in np.array_split(rows, 1 + rows.size // 2**18):
        moved = block[:, moving] - mean
        moved += kernel_noise(population.kernel, rng, moved.shape) @ root * spread
        moved /= np.sqrt(1 + population.shrink * width**2)
        inside = 1 - np.abs((moved + (mean - low)) / (high - low) % 2 - 1)
        block[:, moving] = np.minimum(low + inside * (high - low), high)
    return drawn

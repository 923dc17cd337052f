"""Standard errors and BCa's acceleration from influence values."""

from collections.abc import Iterable

import numpy as np

# Blocks of this many numbers stay in the processor's cache.
CACHED_NUMBERS = 2**14


def norm(values: np.ndarray) -> np.ndarray:
    """The root sum of squares along the last axis, even where the squares leave float range."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        squares = np.vecdot(values, values)
        if squares.size and squares.min() > 1e-280 and squares.max() < 1e300:
            return np.asarray(np.sqrt(squares))
        # Dividing by a power of two is exact, so both routes give the same digits.
        scale = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=-1, keepdims=True))[1])
        return np.asarray(scale[..., 0] * np.sqrt(np.vecdot(values / scale, values / scale)))


def unit_effects(
    influence: np.ndarray, starts: np.ndarray | None, strata: list[np.ndarray] | None
) -> list[np.ndarray]:
    """Centred (..., row) influence values as totals of units, centred within each stratum.

    A unit is a row, or the run of rows from one of `starts` to the next.
    """
    totals = influence if starts is None else np.add.reduceat(influence, starts, axis=-1)
    if strata is None:
        return [totals]
    parts = [totals[..., units] for units in strata]
    return [part - part.mean(axis=-1, keepdims=True) for part in parts]


def standard_error(effects: list[np.ndarray], rows: int) -> np.ndarray:
    """The sandwich standard error; for the mean of independent rows it is s / sqrt(n)."""
    sizes = [part.shape[-1] for part in effects]
    parts = [norm(p) * np.sqrt(n / max(n - 1, 1)) for p, n in zip(effects, sizes, strict=True)]
    return np.asarray(np.hypot.reduce(parts) / rows)


def acceleration(strata: Iterable[tuple[np.ndarray, int]]) -> np.ndarray:
    """Efron and Tibshirani (1993), equation 15.36; NaN where nothing has any influence.

    Each stratum gives centred (component, unit) influence values and the units in a sample.
    """
    effects = [(values / units, units) for values, units in strata]
    scale = np.max([np.abs(values).max(axis=-1, keepdims=True) for values, _ in effects], axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        scaled = [(values / scale, units) for values, units in effects]
        second = sum(units * np.mean(values * values, axis=-1) for values, units in scaled)
        third = sum(units * np.mean(values * values * values, axis=-1) for values, units in scaled)
        return np.asarray(third / (6 * second**1.5))


def resampled_means(centred: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and its standard error for each of the (replicate, row) resamples of a vector.

    This is the commonest case, so it takes one pass, in pieces that stay in the cache. The
    values are centred and of about unit size, which makes one pass accurate.
    """
    count, n = rows.shape
    step = max(1, CACHED_NUMBERS // n)
    sums, squares = np.empty(count), np.empty(count)
    for start in range(0, count, step):
        piece = slice(start, start + step)
        values = centred.take(rows[piece], mode="clip")
        sums[piece], squares[piece] = np.einsum("ij->i", values), np.vecdot(values, values)
    means = sums / n
    spread = squares - sums * means
    return means, np.sqrt(np.where(spread > 1e-14 * squares, spread, 0) / (n * (n - 1)))

"""Kernel smoothing, for a statistic's data and for a model's inputs and errors alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np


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

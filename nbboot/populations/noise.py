"""The noise that populations add: kernels correlated like the data, and a model's errors."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

ERROR_KINDS = ("wild", "nonparametric", "parametric", "smoothed")


def _triangular(share: np.ndarray) -> np.ndarray:
    tail = np.minimum(share, 1 - share)
    return np.asarray(np.sign(share - 0.5) * (1 - np.sqrt(2 * tail)) * np.sqrt(6))


# Each kernel is its quantile function.
KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gaussian": ndtri,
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


class Smoothing:
    """Kernel noise that is correlated like some (column, row) values. A gap stays a gap.

    `shrink` moves the values toward their mean, which keeps their variance.
    """

    def __init__(
        self,
        columns: np.ndarray,
        bandwidth: float | None = None,
        kernel: str = "gaussian",
        shrink: bool = True,
    ) -> None:
        self.bandwidth = automatic_bandwidth(columns.T) if bandwidth is None else bandwidth
        self.kernel, self.shrink = kernel, shrink
        self.mean = np.nanmean(columns, axis=1)
        self.root = self.bandwidth * covariance_root(columns)
        self.divisor = float(np.hypot(1, self.bandwidth)) if shrink else 1.0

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
    return np.asarray(Smoothing(pool[None]).jittered(drawn[None], rng)[0])

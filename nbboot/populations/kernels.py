"""Smoothing kernels of unit variance, and the default bandwidth."""

from collections.abc import Callable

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
    n, width = columns.shape
    if width > 1:
        return float((4 / (width + 2) / n) ** (1 / (width + 4)))
    if not width or not np.ptp(columns):
        return 0.0
    scaled = (columns - columns.mean()) / np.ptp(columns)
    spread = scaled.std(ddof=1)
    lower, upper = np.quantile(scaled, [0.25, 0.75])
    return float(0.9 * (min(spread, (upper - lower) / 1.34) or spread) * n**-0.2 / scaled.std())

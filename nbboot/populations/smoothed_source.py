"""Draws from a kernel-smoothed sample."""

from collections.abc import Mapping

import numpy as np

from nbboot.checks.arguments import find_column
from nbboot.errors import InputError
from nbboot.populations.kernels import automatic_bandwidth, kernel_grid, kernel_noise
from nbboot.populations.observed import Drawn, Observed, Source
from nbboot.populations.rows import with_replacement
from nbboot.populations.smoothed import Smoothed, limits_of


def covariance_root(columns: np.ndarray) -> np.ndarray:
    """R with R R' the covariance (divisor n) of (column, row) values, even a singular one."""
    centred = columns - columns[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    standard = centred / np.where(spread > 0, spread, 1)
    variances, axes = np.linalg.eigh(standard @ standard.T / columns.shape[1])
    variances[variances < 1e-14 * variances.max()] = 0
    return np.asarray(spread * (axes * np.sqrt(variances)) @ axes.T)


def mixed(root: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Independent (column, ...) noise of unit variance, given the covariance of `root`."""
    return np.asarray(root[0, 0] * noise if len(root) == 1 else np.tensordot(root, noise, 1))


def require_numbers(observed: Observed, population: str) -> None:
    if not observed.numeric:
        raise InputError(
            f"population={population!r} needs numbers, and the data have none. "
            "Use the nonparametric population."
        )


class SmoothedSource(Source):
    """Measurements are jittered; categories stay those of the row that was drawn."""

    def __init__(
        self, observed: Observed, population: Smoothed, numbers: np.ndarray | None = None
    ) -> None:
        super().__init__(observed)
        require_numbers(observed, "smoothed")
        self.numbers = observed.numbers if numbers is None else numbers
        self.kernel = population.kernel
        measured = self.numbers[observed.measured]
        bandwidth = population.bandwidth
        if bandwidth is None:
            bandwidth = automatic_bandwidth(measured.T)
        self.root = bandwidth * covariance_root(measured)
        self.mean = measured.mean(axis=1)[:, None, None]
        self.shrink = float(np.hypot(1, bandwidth)) if population.shrink else 1.0
        self.limits = _limits(observed, population)
        self.facts = {"bandwidth": bandwidth, "kernel": self.kernel, "shrink": population.shrink}

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        shape = (len(replicates), len(self.observed))
        rows = with_replacement(rng, shape[1], shape)
        return [self._jitter(rows, kernel_noise(self.kernel, rng, (len(self.root), *shape)))]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        # Every row meets every quantile of the kernel, which leaves almost no sampling error.
        grid = kernel_grid(self.kernel, copies)[:, None]
        noise = rng.permuted(np.tile(grid, (len(self.root), 1, len(self.observed))), axis=1)
        return self._jitter(self.observed.whole(copies).rows, noise.reshape(len(noise), 1, -1))

    def _jitter(self, rows: np.ndarray, noise: np.ndarray) -> Drawn:
        values = self.numbers.take(rows, axis=1)
        moving = self.observed.measured
        centred = values[moving] - self.mean + mixed(self.root, noise)
        values[moving] = self.mean + centred / self.shrink
        for column, (lower, upper) in self.limits.items():
            values[column] = _reflect(values[column], lower, upper)
        return Drawn(rows, values)


def _reflect(values: np.ndarray, lower: float, upper: float) -> np.ndarray:
    if np.isfinite(upper - lower):
        folded = upper - np.abs((values - lower) % (2 * (upper - lower)) - (upper - lower))
        return np.where((values < lower) | (values > upper), np.maximum(folded, lower), values)
    if np.isfinite(lower):
        return np.where(values < lower, 2 * lower - values, values)
    return np.where(values > upper, 2 * upper - values, values)


def _limits(observed: Observed, population: Smoothed) -> dict[int, tuple[float, float]]:
    names, bounds = observed.names(), population.bounds
    if bounds is None:
        return {}
    if isinstance(bounds, Mapping):
        pairs = {names.index(find_column("bounds", name, names)): bounds[name] for name in bounds}
    else:
        pairs = dict.fromkeys(np.flatnonzero(observed.measured).tolist(), bounds)
    for column, pair in pairs.items():
        lower, upper = limits_of(pair)
        values = observed.numbers[column]
        outside = values[(values < lower) | (values > upper)]
        if len(outside):
            raise InputError(
                f"bounds={pair!r} leaves out the observed value {outside[0]:g}. Widen the bounds."
            )
    return {column: limits_of(pair) for column, pair in pairs.items()}

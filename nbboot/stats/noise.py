"""How the noise variance changes along the inputs."""

from dataclasses import dataclass

import numpy as np

# Mean deviance times rows that a pattern must gain over constant noise to be believed.
EVIDENCE = 8.0
MIN_WINDOW = 12
MOST_ROWS = 20_000
TOWARD_MEAN = 0.05


@dataclass(frozen=True, eq=False)
class NoiseCurve:
    """Noise variance along one column; a single knot makes it constant."""

    column: int
    knots: np.ndarray
    variances: np.ndarray

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(columns[:, self.column], self.knots, self.variances))


def fit_noise(columns: np.ndarray, residuals: np.ndarray) -> NoiseCurve:
    """A moving mean of the squared residuals along the column that predicts them best."""
    mean, stride = float(np.mean(residuals**2)), 1 + len(residuals) // MOST_ROWS
    columns, residuals = columns[::stride], residuals[::stride]
    rows, scale = len(residuals), np.mean(residuals**2)
    curve = NoiseCurve(0, np.zeros(1), np.array([mean]))
    if not scale or rows < 2 * MIN_WINDOW:
        return curve
    order = np.argsort(columns.T, axis=1, kind="stable")
    squares = (residuals**2 / scale)[order]
    totals = np.pad(squares.cumsum(axis=1), ((0, 0), (1, 0)))
    best = 1 - EVIDENCE / rows
    for window in sorted({max(MIN_WINDOW, rows // parts) for parts in (3, 6, 12)}):
        start = np.clip(np.arange(rows) - window // 2, 0, rows - window)
        sums = totals[:, start + window] - totals[:, start]
        others = TOWARD_MEAN + (1 - TOWARD_MEAN) * (sums - squares).clip(0) / (window - 1)
        deviance = (np.log(others) + squares / others).mean(axis=1)
        if deviance.min() < best:
            best, column = deviance.min(), int(deviance.argmin())
            local = TOWARD_MEAN + (1 - TOWARD_MEAN) * sums[column].clip(0) / window
            knots, place = np.unique(columns[order[column], column], return_inverse=True)
            at_knots = np.bincount(place, local) / np.bincount(place)
            curve = NoiseCurve(column, knots, at_knots * mean / local.mean())
    return curve


def repeat_noise(place: np.ndarray, y: np.ndarray) -> float | None:
    """The variance among rows of one `place` (equal inputs); None if such rows are few."""
    spare = len(y) - place.max() - 1
    if spare < 5:
        return None
    means = np.bincount(place, y) / np.bincount(place)
    return float(((y - means[place]) ** 2).sum() / spare)

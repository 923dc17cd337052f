"""How the noise variance changes along the inputs."""

from dataclasses import dataclass

import numpy as np

from nbboot.stats.decomposition import all_classes

# Mean deviance times rows that a pattern must gain over constant noise to be believed.
EVIDENCE = 8.0
# A variance from fewer neighbouring rows is mostly chance.
MIN_WINDOW = 12
# Longer tables are thinned to this, which bounds the cost of sorting each input.
MOST_ROWS = 20_000
# Each local variance takes this share from the overall one, so that none is zero.
TOWARD_MEAN = 0.05
# The windows that are tried each hold one part in this many of the rows: broad to fine.
WINDOW_PARTS = (3, 6, 12)
# Probabilities are sharpened by the least of these powers that is enough.
POWERS = np.geomspace(1.01, 4, 70)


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
    for window in sorted({max(MIN_WINDOW, rows // parts) for parts in WINDOW_PARTS}):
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


def class_noise(probability: np.ndarray) -> np.ndarray:
    """The Brier score that (..., output) true probabilities get on their own labels."""
    return np.asarray((probability * (1 - probability)).sum(axis=-1))


def sharpened(probability: np.ndarray, power: float) -> np.ndarray:
    """With the odds between any two classes raised to this power."""
    raised = all_classes(probability) ** power
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))[..., -probability.shape[-1] :]


def power_for_noise(probability: np.ndarray, ceiling: float) -> float:
    """The least power that brings the mean noise under `ceiling`; 1 if none does."""
    enough = (p for p in POWERS if class_noise(sharpened(probability, p)).mean() <= ceiling)
    return float(next(enough, 1))

"""Kernel ridge curves along one input, which compete to be the pilot."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nbboot.stats.choice import lowest
from nbboot.stats.ridge import PrincipalAxes, left_out

# The kernel's lengths in standard deviations of the input, the stiffest first.
LENGTHS = (1.6, 0.8, 0.4, 0.2, 0.1)
# The kernel is centred on at most this many values of the input, which bounds the cost.
MOST_LANDMARKS = 110
PENALTIES = np.geomspace(1e2, 1e-10, 31)
# Nearer to interpolation than this mean leverage, residuals say little about the noise.
MOST_LEVERAGE = 0.5
# The weight of a straight line beside the kernel, which carries a trend past the data.
FAINT = 0.3


@dataclass(frozen=True, eq=False)
class Bumps:
    """Features whose products are the kernel, through landmarks (Nystrom), and a faint line."""

    centre: float
    spread: float
    length: float
    landmarks: np.ndarray
    whitening: np.ndarray

    @classmethod
    def along(cls, x: np.ndarray, length: float) -> "Bumps":
        centre, spread = float(x.mean()), float(x.std())
        steps = np.unique(np.round((x - centre) / spread / length * 2)) / 2
        landmarks = steps[:: 1 + len(steps) // MOST_LANDMARKS]
        sizes, axes = np.linalg.eigh(_kernel(landmarks, landmarks))
        kept = sizes > 1e-10
        return cls(centre, spread, length, landmarks, axes[:, kept] / np.sqrt(sizes[kept]))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        z = (x - self.centre) / self.spread
        bumps = _kernel(z / self.length, self.landmarks) @ self.whitening
        return np.column_stack([FAINT * z, bumps])


def _kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.square((left[:, None] - right).clip(-30, 30)) / 2))


@dataclass(frozen=True, eq=False)
class SmoothCurve:
    """`left_out` and `leverage` are (row,)."""

    bumps: Bumps
    intercept: float
    slopes: np.ndarray
    left_out: np.ndarray
    leverage: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(point, 1) at (point, 1) inputs; an empty cell counts as the mean."""
        features = self.bumps(np.nan_to_num(x[:, 0], nan=self.bumps.centre))
        return np.asarray(self.intercept + features @ self.slopes)[:, None]


def smooth_curves(x: np.ndarray, y: np.ndarray) -> Iterator[SmoothCurve]:
    """One for each of `LENGTHS`, at the penalty with the least leave-one-out error."""
    for length in LENGTHS:
        bumps = Bumps.along(x, length)
        path = PrincipalAxes.of(bumps(x).T, np.ones(len(y))).ridge(y, len(y) * PENALTIES)
        held_out = left_out(y, path.fitted, path.leverage)
        losses = np.square((y - held_out) / (np.ptp(y) or 1)).mean(axis=1)
        best = lowest(np.where(path.leverage.mean(axis=1) > MOST_LEVERAGE, np.nan, losses))
        intercept, slopes = float(path.coefficients[best, 0]), path.coefficients[best, 1:]
        yield SmoothCurve(bumps, intercept, slopes, held_out[best], path.leverage[best])

"""Cheap flexible smoothers: ridge regression on fixed features, scored in closed form."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.special import fdtrc

LANDMARKS = 110
WAVE_COLUMNS = 100
PENALTIES = np.geomspace(1e2, 1e-10, 31)
# Nearer to interpolation than this, residuals say little about the noise.
MAX_DF_SHARE = 0.5


class Features(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """(row, feature) from standardised (row, column) inputs."""


class Lines:
    name = "ridge regression"

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(z / np.sqrt(z.shape[1]))


class Waves:
    """A line plus cosines of each input's rank, so skewed inputs get detail where rows are."""

    name = "additive smoother"

    def __init__(self, z: np.ndarray, count: int) -> None:
        self.scales = []
        for column in z.T:
            values, ties = np.unique(column, return_counts=True)
            self.scales.append((values, (ties.cumsum() - ties / 2) / len(column)))
        self.orders = np.arange(1, count + 1)

    def cosines(self, z: np.ndarray) -> np.ndarray:
        """(column, row, order)."""
        ranks = [np.interp(column, *scale) for column, scale in zip(z.T, self.scales, strict=True)]
        return np.asarray(np.cos(np.pi * np.array(ranks)[..., None] * self.orders))

    def __call__(self, z: np.ndarray) -> np.ndarray:
        waves = self.cosines(z) / self.orders**1.5
        return np.asarray(np.hstack([z / 2, *waves]) / np.sqrt(z.shape[1]))


class Bumps:
    """A Gaussian kernel on some columns, through landmark rows (Nystrom), plus a faint line."""

    name = "kernel smoother"

    def __init__(self, landmarks: np.ndarray, columns: np.ndarray, length: float) -> None:
        self.columns, self.length = columns, length * np.sqrt(len(columns))
        self.landmarks = landmarks[:, columns] / self.length
        factor, pivots, rank, _ = lapack.dpstrf(self._kernel(landmarks), tol=1e-10, lower=1)
        self.landmarks = self.landmarks[pivots[:rank] - 1]
        self.whitening = lapack.dtrtri(np.tril(factor[:rank, :rank]), lower=1)[0].T

    def _kernel(self, z: np.ndarray) -> np.ndarray:
        scaled = z[:, self.columns] / self.length
        exponent = scaled @ self.landmarks.T
        exponent -= (scaled**2).sum(axis=1, keepdims=True) / 2
        exponent -= (self.landmarks**2).sum(axis=1) / 2
        return np.asarray(np.exp(exponent))

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return np.hstack([0.3 * Lines()(z), self._kernel(z) @ self.whitening])


def candidates(z: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Iterator[Features]:
    """Smoothers worth trying on these rows, the stiffest first."""
    width = z.shape[1]
    yield Lines()
    if 2 * width <= WAVE_COLUMNS:
        yield Waves(z, min(30, max(2, WAVE_COLUMNS // width - 2)))
    landmarks = z[rng.permutation(len(z))[: max(LANDMARKS, len(z) // 12)]]
    subsets = [np.arange(width)]
    if width > 1 and 0 < len(telling := _telling_columns(z, targets)) < width:
        subsets.append(telling)
    for columns in subsets:
        lengths = {1: (1.6, 0.8, 0.4, 0.2, 0.1), 2: (1.6, 0.8, 0.4), 3: (1.6, 0.8, 0.4)}
        for length in lengths.get(len(columns), (1.0,)):
            yield Bumps(landmarks, columns, length)


def _telling_columns(z: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Columns that show an effect of their own beyond doubt (F test, Bonferroni).

    A laxer screen would let noise columns through and flatter the leave-one-out error.
    """
    rows, order = len(z), 4
    waves = Waves(z, order).cosines(z)
    waves -= waves.mean(axis=1, keepdims=True)
    centred = targets - targets.mean(axis=0)
    moments = waves.mT @ centred
    explained = (moments * np.linalg.solve(waves.mT @ waves + 1e-6 * np.eye(order), moments)).sum(1)
    left = np.maximum((centred**2).sum(axis=0) - explained, 1e-12)
    chance = fdtrc(order, rows - order - 1, explained / order / (left / (rows - order - 1)))
    return np.flatnonzero(chance.min(axis=1) < 0.02 / chance.size)


@dataclass(frozen=True, eq=False)
class RidgePath:
    """Ridge fits of (row, output) targets on (row, feature) values, for all of `PENALTIES`."""

    centre: np.ndarray
    mean: np.ndarray
    axes: np.ndarray
    inverses: np.ndarray
    moments: np.ndarray
    rows: int

    @classmethod
    def fit(cls, features: np.ndarray, targets: np.ndarray) -> "RidgePath":
        centre, mean = features.mean(axis=0), targets.mean(axis=0)
        centred = features - centre
        if centred.shape[1] > len(centred):
            _, singular, right = np.linalg.svd(centred, full_matrices=False)
            spread, axes = singular**2, right.T
        else:
            spread, axes = np.linalg.eigh(centred.T @ centred)
        inverses = 1 / (spread.clip(0) + len(features) * PENALTIES[:, None])
        moments = axes.T @ (centred.T @ (targets - mean))
        return cls(centre, mean, axes, inverses, moments, len(features))

    def predict(self, features: np.ndarray, penalty: int | slice = slice(None)) -> np.ndarray:
        """([penalty,] row, output)."""
        slopes = self.axes @ (self.inverses[penalty, :, None] * self.moments)
        return np.asarray(self.mean + (features - self.centre) @ slopes)

    def leverage(self, features: np.ndarray) -> np.ndarray:
        """(penalty, row) of the rows that were fitted."""
        rotated = (features - self.centre) @ self.axes
        return np.asarray(self.inverses @ rotated.T**2 + 1 / self.rows)

"""Means and standard errors over rows that come in independent units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# More units than this are resampled in random batches, which bounds the cost.
MOST_RESAMPLED = 2_000


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's unit, coded from 0: its group, its block of time, or the row itself."""

    codes: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes).astype(float)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def effective_count(self) -> float:
        """Kish's count: a few large units among small ones count for little more than the few."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.codes, kind="stable")

    def take(self, keep: np.ndarray) -> "Units":
        return Units(np.unique(self.codes[keep], return_inverse=True)[1])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(..., unit) from (..., row)."""
        ordered = values.take(self._order, axis=-1)
        if self.count == len(self.codes):
            return ordered
        return np.add.reduceat(ordered, (np.cumsum(self.sizes) - self.sizes).astype(int), axis=-1)

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """(..., unit) whose length is the standard error of the mean of (..., row) `values`."""
        centred = self.sums(values - values.mean(axis=-1, keepdims=True))
        return np.asarray(centred / len(self.codes) * np.sqrt(self.count / max(self.count - 1, 1)))

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        return length(self.deviations(values))

    def batched(self, rng: np.random.Generator) -> "Units":
        """Merged at random until few enough to resample quickly; a mean's spread is unchanged."""
        if self.count <= MOST_RESAMPLED:
            return self
        return Units((rng.permutation(self.count) % MOST_RESAMPLED)[self.codes])

    def resample(self, rng: np.random.Generator, draws: int) -> np.ndarray:
        """(draw, unit) bootstrap counts."""
        picks = rng.integers(self.count, size=(draws, self.count))
        picks += self.count * np.arange(draws)[:, None]
        return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)

    def correlation(self, values: np.ndarray) -> float:
        """The correlation of two rows of one unit, kept within [0, 1]."""
        pairs = (self.sizes * (self.sizes - 1)).sum()
        if not pairs or not np.ptp(values):
            return 0.0
        z = (values - values.mean()) / np.ptp(values)
        z /= z.std()
        return float(np.clip(((self.sums(z) ** 2).sum() - len(z)) / pairs, 0, 1))

    def design_effect(self, values: np.ndarray) -> float:
        """How many rows it takes to tell as much about the mean as one independent row would."""
        return 1 + (len(self.codes) / self.effective_count - 1) * self.correlation(values)


def length(values: np.ndarray) -> np.ndarray:
    """The Euclidean length along the last axis, without overflow: losses are already squares."""
    scale = np.abs(values).max(axis=-1, keepdims=True)
    scaled = values / np.where(scale > 0, scale, 1)
    return np.asarray(scale[..., 0] * np.sqrt(np.einsum("...i,...i->...", scaled, scaled)))


def mean_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the values that are not NaN; NaN where there are none."""
    known = ~np.isnan(values)
    if known.all():
        return np.asarray(values.mean(axis=axis))
    count = known.sum(axis=axis)
    return np.asarray(np.where(known, values, 0).sum(axis=axis) / np.where(count, count, np.nan))

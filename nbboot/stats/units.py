"""Means and standard errors over rows that come in independent units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# More units than this are resampled in random batches, which bounds the cost.
MOST_RESAMPLED = 2_000


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's unit, coded from 0: its group, its block of time, or the row itself.

    With `weights`, every sum, mean and standard error is weighted. Only their ratios matter.
    """

    codes: np.ndarray
    weights: np.ndarray | None = None

    @cached_property
    def _relative_weights(self) -> np.ndarray | None:
        """Scaled to a mean of 1, so that a total weight is still a number of rows."""
        return None if self.weights is None else self.weights / self.weights.mean()

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows each row counts as."""
        relative = self._relative_weights
        return np.ones(len(self.codes)) if relative is None else relative

    @cached_property
    def effective_rows(self) -> float:
        """Kish's count of the rows, whatever units they come in."""
        return float(len(self.codes) / np.mean(self.counts**2))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The total weight of each unit."""
        return np.bincount(self.codes, self._relative_weights).astype(float)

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

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.searchsorted(self.codes[self._order], np.arange(self.count))

    def take(self, keep: np.ndarray) -> "Units":
        codes = np.unique(self.codes[keep], return_inverse=True)[1]
        return Units(codes, None if self.weights is None else self.weights[keep])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(..., unit) from (..., row)."""
        weighted = values if self.weights is None else values * self._relative_weights
        ordered = weighted.take(self._order, axis=-1)
        if self.count == len(self.codes):
            return ordered
        return np.add.reduceat(ordered, self._starts, axis=-1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(...) from (..., row)."""
        return np.asarray(np.average(values, axis=-1, weights=self.weights))

    def mean_of_known(self, values: np.ndarray) -> np.ndarray:
        """`mean` of the values that are not NaN; NaN where there are none."""
        known = ~np.isnan(values)
        share = self.mean(known)
        return np.asarray(self.mean(np.where(known, values, 0)) / np.where(share, share, np.nan))

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """(..., unit) whose length is the standard error of the mean of (..., row) `values`.

        The mean is a ratio of two totals over the units, and this is its linearisation.
        """
        centred = self.sums(values - self.mean(values)[..., None])
        return np.asarray(centred / len(self.codes) * np.sqrt(self.count / max(self.count - 1, 1)))

    def standard_error(self, values: np.ndarray) -> np.ndarray:
        return length(self.deviations(values))

    def batched(self, rng: np.random.Generator) -> "Units":
        """Merged at random until few enough to resample quickly; a mean's spread is unchanged."""
        if self.count <= MOST_RESAMPLED:
            return self
        return Units((rng.permutation(self.count) % MOST_RESAMPLED)[self.codes], self.weights)

    def resample(self, rng: np.random.Generator, draws: int) -> np.ndarray:
        """(draw, unit) bootstrap counts."""
        picks = rng.integers(self.count, size=(draws, self.count))
        picks += self.count * np.arange(draws)[:, None]
        return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)

    def correlation(self, values: np.ndarray) -> float:
        """The correlation of two rows of one unit, kept within [0, 1]. Weights play no part."""
        if self.weights is not None:
            return Units(self.codes).correlation(values)
        pairs = (self.sizes * (self.sizes - 1)).sum()
        if not pairs or not np.ptp(values):
            return 0.0
        z = (values - values.mean()) / np.ptp(values)
        z /= z.std()
        return float(np.clip(((self.sums(z) ** 2).sum() - len(z)) / pairs, 0, 1))

    def design_effect(self, values: np.ndarray) -> float:
        """How many rows it takes to tell as much about the mean as one independent row would."""
        unrelated = len(self.codes) / self.effective_rows
        identical = len(self.codes) / self.effective_count
        return float(unrelated + (identical - unrelated) * self.correlation(values))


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

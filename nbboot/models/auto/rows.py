"""The rows that one fit learns from, and the folds by which it tunes itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nbboot.data.sample import Sample

# The dear kinds learn from at most this many rows, drawn at random, which bounds their cost.
MOST_ROWS, DEAR_KINDS = 10_000, ("kernel", "trees", "blend")
# With fewer folds, each booster has too few rows to learn from.
FOLDS = 5
# Rows of one unit always keep a little noise of their own, so that their system can be solved.
MOST_CORRELATION = 0.995
# Among this many different rows, equal ones with a measured input are copies and no accident.
LEAST_DISTINCT = 12


@dataclass(frozen=True, eq=False)
class FitRows:
    """Distinct rows in a shuffled order that the table's own order does not affect.

    weights: how often each occurs, scaled to a mean of 1
    units:   codes from 0 of rows that are not independent of each other, or None
    place:   for each row that was given, its place here; -1 if it is not used
    """

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    units: np.ndarray | None
    place: np.ndarray

    @classmethod
    def of(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        counts: np.ndarray,
        units: np.ndarray | None,
        most: int | None = MOST_ROWS,
    ) -> Self:
        used = np.flatnonzero(counts > 0)
        known = np.nan_to_num(x[used], nan=np.finfo(float).min)
        order = np.lexsort([y[used], *known.T[::-1]])
        used, starts = used[order], _starts(known[order], y[used[order]])
        distinct = np.cumsum(starts) - 1
        kept = np.random.default_rng(0).permutation(distinct[-1] + 1)[:most]
        rows, weights = used[starts][kept], np.bincount(distinct, counts[used])[kept]
        place, shuffled = np.full(len(y), -1), np.full(distinct[-1] + 1, -1)
        shuffled[kept] = np.arange(len(kept))
        place[used] = shuffled[distinct]
        if units is not None:
            units = np.unique_inverse(units[rows]).inverse_indices
            units = units if 0 < units.max() < len(rows) - 1 else None
        return cls(x[rows], y[rows], weights / weights.mean(), units, place)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def fold(self) -> np.ndarray:
        """Each row's fold. Units stay whole; lone rows are dealt in the order of their targets."""
        if self.units is not None:
            return np.asarray(self.units % FOLDS)
        return np.argsort(np.argsort(self.y, kind="stable")) % FOLDS

    @cached_property
    def blocks(self) -> list[np.ndarray]:
        """The rows of each fold."""
        return [np.flatnonzero(self.fold == fold) for fold in range(self.fold.max() + 1)]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean of (..., row) values."""
        return np.asarray(values @ self.weights / len(self))

    def correlation(self, residuals: np.ndarray) -> float:
        """The correlation of (output, row) residuals between two rows of one unit."""
        if self.units is None:
            return 0.0
        sizes, total = np.bincount(self.units), np.square(residuals).sum()
        shared = sum(np.square(np.bincount(self.units, one)).sum() for one in residuals) - total
        scale = (sizes @ (sizes - 1)) * total / len(self)
        return float(np.clip(shared / (scale or 1), 0, MOST_CORRELATION))

    def whiten(self, values: np.ndarray, correlation: float) -> np.ndarray:
        """(column, row) values made fit for plain least squares, given weights and shared noise."""
        if self.units is not None and correlation:
            sizes = np.bincount(self.units)
            order = np.argsort(self.units, kind="stable")
            sums = np.add.reduceat(values[:, order], np.cumsum(sizes) - sizes, axis=1)
            share = 1 - np.sqrt((1 - correlation) / (1 + (sizes - 1) * correlation))
            values = values - (sums * share / sizes)[:, self.units]
        return np.asarray(values * np.sqrt(self.weights))


def most_rows(kind: str, max_rows: int | None) -> int | None:
    return max_rows or (MOST_ROWS if kind in DEAR_KINDS else None)


def _starts(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which sorted rows are no copy of the one before. Rows that may be equal by chance, as with
    a few categories or repeated measurements, all count."""
    new = np.append(True, (x[1:] != x[:-1]).any(axis=1))
    if new.all() or new.sum() < LEAST_DISTINCT or (np.diff(y)[~new[1:]] != 0).any():
        return np.ones(len(y), dtype=bool)
    values = 1 + (np.diff(np.sort(x, axis=0), axis=0) != 0).sum(axis=0).max()
    return new if 2 * values > new.sum() else np.ones(len(y), dtype=bool)


def unit_codes(sample: Sample) -> np.ndarray | None:
    """The sample's groups, or stretches of its time; None for independent rows."""
    if sample.groups is not None or sample.time is None:
        return sample.groups
    stretches = max(2 * FOLDS, round(len(sample) ** 0.6))
    return np.asarray(sample.time * stretches // (sample.time.max() + 1))

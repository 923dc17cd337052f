"""Which new rows are unlike the rows that a model learnt from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from nbboot.data.sample import Sample

# A row is far if it is further from its nearest row than this share of held-out rows are.
ORDINARY = 0.99
# Nearer than this many standard deviations is never far, however densely the rows lie.
NEAR = 0.75
# A rarer category would be far from everything, and hide every other distance.
COMMON = 0.1
FOLDS, FIRST_ROWS, MOST_ROWS, BLOCK = 5, 100, 2_000, 1_000


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """Marks points that are outside the data in one input, or far from every row."""

    sample: Sample

    def __call__(self, x: np.ndarray) -> np.ndarray:
        found = np.asarray(outside(self.sample, x).any(axis=1))
        if found.all() or self._cloud_and_limit is None:
            return found
        (cloud, limit), far = self._cloud_and_limit, np.flatnonzero(~found)
        points = self._columns(x[far])[1]
        # Most points are near one of the first few rows, and need not be set beside the rest.
        for some in (replace(cloud, rows=cloud.rows[:FIRST_ROWS]), cloud):
            beyond = some.distance(points) > limit * (1 + 1e-9)
            far, points = far[beyond], points[beyond]
        found[far] = True
        return found

    @cached_property
    def _rows(self) -> np.ndarray:
        # Copies of a row would make every distance zero.
        rows = np.unique(np.nan_to_num(self.sample.x, nan=np.inf), axis=0, return_index=True)[1]
        return np.random.default_rng(0).permutation(rows)[:MOST_ROWS]

    def _columns(self, x: np.ndarray) -> list[np.ndarray]:
        layout = self.sample.layout
        return _columns(layout.trends(self.sample.x[self._rows]), layout.numeric, layout.trends(x))

    @cached_property
    def _cloud_and_limit(self) -> "tuple[Cloud, float] | None":
        """The rows, and how far from them is far."""
        rows, groups = self._rows, self.sample.groups
        known = self._columns(self.sample.x[:0])[0]
        fold = pd.factorize(rows if groups is None else groups[rows])[0] % FOLDS
        if not known.size or not fold.any():
            return None
        ridge = _ridge(known)
        held_out = [
            Cloud.of(known[fold != k], ridge).distance(known[fold == k]) for k in np.unique(fold)
        ]
        return Cloud.of(known, ridge), max(np.quantile(np.concatenate(held_out), ORDINARY), NEAR)


def outside(sample: Sample, x: np.ndarray) -> np.ndarray:
    """(point, input): past the input's range, an unseen category, or empty where no row was."""
    found = (x < np.fmin.reduce(sample.x)) | (x > np.fmax.reduce(sample.x))
    found &= ~sample.layout.trendless  # every new row is later, and only its calendar counts
    for place in np.flatnonzero(~sample.layout.numeric):
        found[:, place] = ~np.isin(x[:, place], sample.x[:, place])
    empty = np.isnan(sample.x)
    return np.asarray(np.where(np.isnan(x), ~empty.any(axis=0), found | empty.all(axis=0)))


def _columns(known: np.ndarray, numeric: np.ndarray, new: np.ndarray) -> list[np.ndarray]:
    """Both as standardised (row, column): the numbers, and a flag for each common category."""
    both, columns = np.vstack([known, new]), []
    for place, cells in enumerate(both.T):
        seen = known[~np.isnan(known[:, place]), place]
        values, counts = np.unique(seen, return_counts=True)
        if numeric[place] and len(values) > 2:
            columns.append((cells - values[0]) / np.ptp(values))
        elif len(values) > 1:
            common = (counts >= COMMON * len(seen)) & (np.arange(len(counts)) != counts.argmax())
            columns += [np.where(np.isnan(cells), np.nan, cells == v) for v in values[common]]
    table = np.reshape(columns, (len(columns), len(both))).T
    table = (table - np.nanmean(table[: len(known)], 0)) / np.nanstd(table[: len(known)], 0)
    return np.split(table, [len(known)])


@dataclass(frozen=True, eq=False)
class Cloud:
    """Rows under the Mahalanobis distance, in which breaking a tie between inputs counts most."""

    rows: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, ridge: float) -> Self:
        filled = np.nan_to_num(rows)
        for _ in range(4 if np.isnan(rows).any() else 1):
            precision = _precision(filled, ridge)
            filled = _filled(rows, precision)
        return cls(filled, precision)

    def distance(self, points: np.ndarray) -> np.ndarray:
        """To the nearest row. An empty cell counts as its likeliest value."""
        turned = self.rows @ self.precision
        lengths, found = np.vecdot(turned, self.rows), []
        for some in np.array_split(_filled(points, self.precision), len(points) // BLOCK + 1):
            nearest = (lengths - some @ (2 * turned.T)).min(axis=1)
            found.append(nearest + np.vecdot(some @ self.precision, some))
        return np.asarray(np.sqrt(np.concatenate(found).clip(0)))


def _precision(rows: np.ndarray, ridge: float) -> np.ndarray:
    """The inverse of the covariance plus `ridge`; for a wide table, by Woodbury's identity."""
    count, width = rows.shape
    if width <= count:
        return np.linalg.inv(rows.T @ rows / count + ridge * np.eye(width))
    inner = np.linalg.solve(rows @ rows.T + count * ridge * np.eye(count), rows)
    return np.asarray((np.eye(width) - rows.T @ inner) / ridge)


def _ridge(rows: np.ndarray) -> float:
    """It grows with columns over rows, as a sample understates its smallest variances."""
    count, width = rows.shape
    variances = np.linalg.svdvals(np.nan_to_num(rows)) ** 2 / count
    return max(float(np.median(variances)) * width / count, 1e-6)


def _filled(rows: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Each gap gets its mean given the row's other cells."""
    filled, gaps = np.nan_to_num(rows), np.isnan(rows)
    gappy = np.flatnonzero(gaps.any(axis=1))
    patterns, which = np.unique(gaps[gappy], axis=0, return_inverse=True)
    for number, empty in enumerate(patterns):
        some = gappy[which.ravel() == number]
        given = precision[empty] @ filled[some].T
        filled[np.ix_(some, empty)] = -np.linalg.solve(precision[np.ix_(empty, empty)], given).T
    return np.asarray(filled)

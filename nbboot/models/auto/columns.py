"""Coded inputs as standardised columns, with gaps filled and skew taken out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.stats.choice import first_largest

# A column that varies by less than this share of its size varies by rounding alone.
ROUNDING = 1e-13
# The commonest levels of all categories together get a column; the others count as unseen.
MOST_LEVELS = 250
# An input this skewed is straightened by a logarithm, shifted by one of these standard deviations.
SKEWED = 0.8
SHIFTS = np.array([2.0, 0.7, 0.25, 0.08])
# A new value counts as no further than this many standard deviations out, so nothing overflows.
FURTHEST = 1e6


@dataclass(frozen=True, eq=False)
class ColumnValues:
    """Each is (column, row). `even` is `numbers` without their skew; `flags` are 0 or 1."""

    numbers: np.ndarray
    even: np.ndarray
    flags: np.ndarray


@dataclass(frozen=True, eq=False)
class Warp:
    """Shifted logarithms of the `skewed` columns, mirrored where the long tail is on the left."""

    skewed: np.ndarray
    side: np.ndarray
    low: np.ndarray
    shift: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def learn(cls, numbers: np.ndarray) -> Self:
        skew = (numbers * numbers * numbers).mean(axis=1)
        skewed = np.flatnonzero(np.abs(skew) > SKEWED)
        side = np.sign(skew[skewed, None])
        low = (side * numbers[skewed]).min(axis=1, keepdims=True)
        logs = np.log(side * numbers[skewed] - low + SHIFTS[:, None, None])
        mean, spread = logs.mean(axis=2, keepdims=True), logs.std(axis=2, keepdims=True)
        logs = (logs - mean) / spread
        best = first_largest(-np.abs((logs * logs * logs).mean(axis=2)).T), np.arange(len(skewed))
        return cls(skewed, side, low, SHIFTS[best[0], None], mean[best], spread[best])

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        above = self.side * numbers[self.skewed] - self.low
        logs = np.log(np.maximum(above, 0) + self.shift) + np.minimum(above, 0)
        even = numbers.copy()
        even[self.skewed] = self.side * (logs - self.mean) / self.spread
        return even


@dataclass(frozen=True, eq=False)
class Columns:
    """Learnt from the rows of one fit. An empty number is its column's mean, with a flag; an empty
    category is a level like any other.

    It does not use `standard_scores`, whose last digits follow the processor. Those digits decide
    the side of a tree's cut for a new value midway between two known ones.

    number_inputs, flag_inputs: the input that each column comes from
    flag_codes: the category that each flag marks, or NaN for an empty cell
    """

    number_inputs: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    warp: Warp
    flag_inputs: np.ndarray
    flag_codes: np.ndarray

    @classmethod
    def learn(cls, x: np.ndarray, numeric: np.ndarray) -> Self:
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        varies = high - low > ROUNDING * np.maximum(np.abs(low), np.abs(high))
        inputs = np.flatnonzero(numeric & varies)
        low, span = low[inputs, None], (high - low)[inputs, None]
        unit = (x.T[inputs] - low) / span
        known = ~np.isnan(unit)
        centre = np.where(known, unit, 0).sum(axis=1, keepdims=True) / known.sum(axis=1)[:, None]
        unit = np.where(known, unit - centre, 0)
        spread = np.sqrt(np.square(unit).mean(axis=1, keepdims=True))
        warp = Warp.learn(unit / spread)
        return cls(inputs, low + centre * span, spread * span, warp, *_flags(x, numeric))

    def __call__(self, x: np.ndarray) -> ColumnValues:
        with np.errstate(over="ignore"):
            numbers = (x.T[self.number_inputs] - self.mean) / self.spread
        # An empty cell is the mean, and so is a value that only rounding tells from it.
        numbers = np.where(np.abs(numbers) > ROUNDING, numbers.clip(-FURTHEST, FURTHEST), 0)
        cells, codes = x.T[self.flag_inputs], self.flag_codes[:, None]
        flags = (cells == codes) | (np.isnan(cells) & np.isnan(codes))
        return ColumnValues(numbers, self.warp(numbers), flags.astype(float))


def _flags(x: np.ndarray, numeric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gaps = np.isnan(x).sum(axis=0)
    found = [(place, np.nan, gaps[place]) for place in np.flatnonzero(gaps)]
    for place in np.flatnonzero(~numeric):
        counts = np.bincount(x[x[:, place] >= 0, place].astype(int))
        found += [(place, float(code), counts[code]) for code in np.flatnonzero(counts)]
    inputs, codes, counts = np.array(found, dtype=float).reshape(-1, 3).T
    commonest = np.argsort(-counts, kind="stable")
    kept = np.sort(commonest[counts[commonest] < len(x)][:MOST_LEVELS])
    return inputs[kept].astype(int), codes[kept]

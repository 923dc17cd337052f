"""What one fit learns from: its rows and folds, and inputs that are standardised and bounded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nbboot.data.sample import Sample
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


# An input whose rows end within this many standard deviations ends sharply, as time does.
SHARP_EDGE = 2.1
# Past a thin tail, slopes go on for this many standard deviations times signal over noise.
EXTRAPOLATION = 0.03

Scores = Callable[[ColumnValues], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tamed:
    """A trend that holds up to a sharp edge goes on. Far out in a thin tail lie the odd cases
    and the slips of the pen, so there it soon stops, unless the fit is all but exact.

    The limits are (2, column, 1): the least and the most.
    """

    scores: Scores
    numbers: np.ndarray
    even: np.ndarray

    @classmethod
    def learn(cls, scores: Scores, values: ColumnValues, unexplained: float) -> Self:
        distance = EXTRAPOLATION * max(1 / max(unexplained, 1e-12) - 1, 0)
        thin = np.abs(_ends(values.numbers)).max(axis=0) > SHARP_EDGE
        further = np.where(thin, distance, np.inf) * np.array([-1, 1])[:, None, None]
        return cls(scores, _ends(values.numbers) + further, _ends(values.even) + further)

    def __call__(self, values: ColumnValues) -> np.ndarray:
        numbers, even = values.numbers.clip(*self.numbers), values.even.clip(*self.even)
        return self.scores(ColumnValues(numbers, even, values.flags))


def _ends(columns: np.ndarray) -> np.ndarray:
    return np.stack([columns.min(axis=1), columns.max(axis=1)])[..., None]

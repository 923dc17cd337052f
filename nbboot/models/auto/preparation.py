"""What one fit of `Auto` learns from, and the way back from its scores to predictions.

That is its distinct rows and their folds, inputs that are standardised and bounded, and the scale
of a numeric target or the link of classes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nbboot.data.gaps import has_too_few_gaps
from nbboot.data.layout import Layout
from nbboot.data.sample import Sample
from nbboot.stats.calibration import CalibrationLines
from nbboot.stats.choice import first_largest
from nbboot.stats.newton import Newton
from nbboot.stats.softmax import probabilities, scores_of

# A column that varies by less than this share of its size varies by rounding alone.
ROUNDING = 1e-13
# The commonest levels of all categories together get a column; the others count as unseen.
MOST_LEVELS = 250
# An input this skewed is straightened by a logarithm, shifted by one of these standard deviations.
SKEWED = 0.8
SHIFTS = np.array([2.0, 0.7, 0.25, 0.08])
# A new value counts as no further than this many standard deviations out, so nothing overflows.
FURTHEST = 1e6

# The dear kinds learn from at most this many rows, drawn at random, which bounds their cost.
MOST_ROWS, DEAR_KINDS = 10_000, ("kernel", "trees", "blend", "average")
# With fewer folds, each booster has too few rows to learn from.
FOLDS = 5
# Rows of one unit always keep a little noise of their own, so that their system can be solved.
MOST_CORRELATION = 0.995
# Among this many different rows, equal ones with a measured input are copies and no accident.
LEAST_DISTINCT = 12

# An input whose rows end within this many standard deviations ends sharply, as time does.
SHARP_EDGE = 2.1
# Past a thin tail, slopes go on for this many standard deviations times signal over noise.
EXTRAPOLATION = 0.03

# The weight, in rows' worth of evidence, of the belief that scores need no recalibration.
SLOPE_PRIOR = 2.0
# No direction is taken to separate the classes better than this, as a squared correlation.
MOST_SEPARATION = 0.98
# Calibration stops before a step that promises less than this many nats.
CALIBRATION_TOLERANCE = 1e-2

# The logarithm is tried if no more than this share of the targets is below zero.
MOST_NEGATIVE = 0.1
# On the capped scale, no target lies more standard deviations than this from the mean.
CAP = 2.5
# The cap is only tried if some target lies this many standard deviations out.
WILD = 3.5
# The logarithm must cut the held-out loss to this share. The cap may raise it to this many times:
# a fit that chases a few wild targets looks better on its own rows than it is.
LOG_MARGIN, CAP_MARGIN = 0.98, 1.15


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
    """Learnt from the rows of one fit. An empty number is its column's mean, and an empty category
    the commonest. With gaps enough to learn from, the one has a flag and the other is a level.

    It does not use `standard_scores`, whose last digits follow the processor. Those digits decide
    the side of a tree's cut for a new value midway between two known ones.

    number_inputs, flag_inputs: the input that each column comes from
    flag_codes: the category that each flag marks, or NaN for an empty cell
    stands_in:  the flags of the categories that fill gaps
    """

    number_inputs: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    warp: Warp
    flag_inputs: np.ndarray
    flag_codes: np.ndarray
    stands_in: np.ndarray | bool = False

    @classmethod
    def learn(cls, x: np.ndarray, layout: Layout) -> Self:
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        varies = high - low > ROUNDING * np.maximum(np.abs(low), np.abs(high))
        inputs = np.flatnonzero(layout.numeric & varies)
        low, span = low[inputs, None], (high - low)[inputs, None]
        unit = (x.T[inputs] - low) / span
        known = ~np.isnan(unit)
        centre = np.where(known, unit, 0).sum(axis=1, keepdims=True) / known.sum(axis=1)[:, None]
        unit = np.where(known, unit - centre, 0)
        spread = np.sqrt(np.square(unit).mean(axis=1, keepdims=True))
        warp = Warp.learn(unit / spread)
        return cls(inputs, low + centre * span, spread * span, warp, *_flags(x, layout))

    def __call__(self, x: np.ndarray) -> ColumnValues:
        with np.errstate(over="ignore"):
            numbers = (x.T[self.number_inputs] - self.mean) / self.spread
        # An empty cell is the mean, and so is a value that only rounding tells from it.
        numbers = np.where(np.abs(numbers) > ROUNDING, numbers.clip(-FURTHEST, FURTHEST), 0)
        cells, codes = x.T[self.flag_inputs], self.flag_codes[:, None]
        at_gaps = (np.isnan(self.flag_codes) | self.stands_in)[:, None]
        flags = (cells == codes) | (np.isnan(cells) & at_gaps)
        return ColumnValues(numbers, self.warp(numbers), flags.astype(float))


def _flags(x: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    gaps, fills = np.isnan(x).sum(axis=0), has_too_few_gaps(layout, x)
    found = [(place, np.nan, gaps[place], False) for place in np.flatnonzero(gaps * ~fills)]
    for place in np.flatnonzero(~layout.numeric):
        counts = np.bincount(x[x[:, place] >= 0, place].astype(int), minlength=1)
        stand_in = counts.argmax() if fills[place] else None
        found += [(place, float(c), counts[c], c == stand_in) for c in np.flatnonzero(counts)]
    inputs, codes, counts, stands_in = np.array(found, dtype=float).reshape(-1, 4).T
    commonest = np.argsort(-counts, kind="stable")
    kept = np.sort(commonest[counts[commonest] < len(x)][:MOST_LEVELS])
    return inputs[kept].astype(int), codes[kept], stands_in[kept] > 0


@dataclass(frozen=True, eq=False)
class FitRows:
    """Distinct rows in a shuffled order that the table's own order does not affect.

    weights: how often each occurs, scaled to a mean of 1
    units:   codes from 0 of rows that are not independent of each other, or None
    place:   for each row that was given, its place here; -1 if it is not used
    worth:   how many equal rows one row is worth on average, where the user weights them (Kish)
    """

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    units: np.ndarray | None
    place: np.ndarray
    worth: float = 1.0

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
        order = np.lexsort([*np.atleast_2d(y[used].T), *known.T[::-1]])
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
    if new.all() or new.sum() < LEAST_DISTINCT or (np.diff(y, axis=0)[~new[1:]] != 0).any():
        return np.ones(len(y), dtype=bool)
    values = 1 + (np.diff(np.sort(x, axis=0), axis=0) != 0).sum(axis=0).max()
    return new if 2 * values > new.sum() else np.ones(len(y), dtype=bool)


def unit_codes(sample: Sample) -> np.ndarray | None:
    """The sample's groups, or stretches of its time; None for independent rows."""
    if sample.groups is not None or sample.time is None:
        return sample.groups
    stretches = max(2 * FOLDS, round(len(sample) ** 0.6))
    return np.asarray(sample.time * stretches // (sample.time.max() + 1))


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
    def learn(
        cls, scores: Scores, values: ColumnValues, unexplained: float, reach: float = EXTRAPOLATION
    ) -> Self:
        distance = reach * max(1 / max(unexplained, 1e-12) - 1, 0)
        thin = np.abs(_ends(values.numbers)).max(axis=0) > SHARP_EDGE
        further = np.where(thin, distance, np.inf) * np.array([-1, 1])[:, None, None]
        return cls(scores, _ends(values.numbers) + further, _ends(values.even) + further)

    def __call__(self, values: ColumnValues) -> np.ndarray:
        numbers, even = values.numbers.clip(*self.numbers), values.even.clip(*self.even)
        return self.scores(ColumnValues(numbers, even, values.flags))


def _ends(columns: np.ndarray) -> np.ndarray:
    return np.stack([columns.min(axis=1), columns.max(axis=1)])[..., None]


@dataclass(frozen=True, eq=False)
class Odds:
    """Probabilities whose logits are `matrix @ scores + offset`."""

    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(self.matrix @ scores + self.offset)

    @classmethod
    def plain(cls, outputs: int) -> Self:
        return cls(np.eye(outputs), np.zeros((outputs, 1)))

    @classmethod
    def discriminant(cls, held_out: np.ndarray, targets: np.ndarray, rows: FitRows) -> Self:
        """For least-squares fits to centred 0/1 targets: the rule of discriminant analysis, in
        which a class that lies between two others is not masked by them."""
        shares = rows.mean(targets)
        two = len(shares) == 1
        root = np.sqrt(shares * (1 - shares) if two else shares)[:, None]
        explained = (targets - shares[:, None]) / root * rows.weights @ (held_out / root).T
        values, vectors = np.linalg.eigh((explained + explained.T) / (2 * len(rows)))
        stretch = vectors / (1 - values.clip(0, MOST_SEPARATION)) @ vectors.T
        distance = (np.diag(stretch) - 1) * (1 - 2 * shares if two else 1) / root[:, 0] ** 2
        return cls(stretch / root / root.T, scores_of(shares) - distance[:, None] / 2)

    def calibrated(self, held_out: np.ndarray, targets: np.ndarray, rows: FitRows) -> Self:
        """With the one slope and the offsets under which held-out scores predict best (Platt)."""
        outputs, shares = len(targets), rows.mean(targets)
        base = scores_of(shares)
        logits = self.matrix @ held_out + self.offset
        softened = (targets * len(rows) + shares[:, None]) / (len(rows) + 1)
        parts = logits - base, softened, rows.weights[None], logits
        lines = CalibrationLines(*(part[None, None] for part in parts))
        newton = Newton(lines, np.zeros((1, 1 + outputs)))
        newton.minimise(np.append(SLOPE_PRIOR, np.full(outputs, 0.1)), CALIBRATION_TOLERANCE)
        slope, intercepts = 1 + newton.point[0, 0], newton.point[0, 1:, None]
        if slope <= 0:
            return type(self)(0 * self.matrix, base)
        return type(self)(slope * self.matrix, slope * (self.offset - base) + base + intercepts)


@dataclass(frozen=True)
class TargetScale:
    """The standardised target. A scale's held-out loss is divided by its `margin`."""

    mean: float
    spread: float
    margin: float = 1.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y[None] - self.mean) / self.spread)

    def fitted(self, held_out: np.ndarray, rows: FitRows) -> Self:
        """With the way back set so that held-out predictions have the right mean."""
        return self

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.mean + self.spread * scores)

    def loss(self, held_out: np.ndarray, rows: FitRows) -> float:
        """The mean squared error, as a share of the target's variance."""
        residuals = self.fitted(held_out, rows)(held_out)[0] - rows.y
        return float(rows.mean(np.square(residuals / _spread(rows.y))))


@dataclass(frozen=True)
class Capped(TargetScale):
    """Wild targets are pulled in to `low` or `high`, and what they lose is shared among all."""

    low: float = -np.inf
    high: float = np.inf
    lost: float = 0.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return super().targets(y.clip(self.low, self.high) + self.lost)


@dataclass(frozen=True)
class Logarithm(TargetScale):
    """The standardised logarithm of target + `shift`.

    Past `top`, the largest logarithm seen, the way back is a straight line and cannot explode.
    """

    shift: float = 0.0
    top: float = np.inf
    factor: float = 1.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return super().targets(np.log(np.maximum(y, 0) + self.shift))

    def fitted(self, held_out: np.ndarray, rows: FitRows) -> Self:
        factor = rows.mean(rows.y + self.shift) / rows.mean(self(held_out)[0] + self.shift)
        return replace(self, factor=float(factor))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        logs = super().__call__(scores)
        grown = np.exp(logs.clip(self.top - 100, self.top)) * (1 + (logs - self.top).clip(0))
        return np.asarray(self.factor * grown - self.shift)


def scales_for(rows: FitRows) -> list[TargetScale]:
    """The plain scale, then the others that are worth a try."""
    y = rows.y
    mean, spread = float(rows.mean(y)), _spread(y)
    found = [TargetScale(mean, spread)]
    # Among more rows some always lie that far out, and no few of them can sway a fit.
    if len(rows) <= MOST_ROWS and np.abs(y - mean).max() > WILD * spread:
        low, high = mean - CAP * spread, mean + CAP * spread
        capped = y.clip(low, high)
        lost = mean - float(rows.mean(capped))
        found.append(Capped(mean, _spread(capped), CAP_MARGIN, low, high, lost))
    if (y < 0).mean() <= MOST_NEGATIVE and (y > 0).any():
        shift = 0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.25))
        logs = np.log(np.maximum(y, 0) + shift)
        if np.ptp(logs) > 1e-6:
            margin = LOG_MARGIN * (1 if len(found) == 1 else CAP_MARGIN)
            found.append(
                Logarithm(float(rows.mean(logs)), _spread(logs), margin, shift, logs.max())
            )
    return found


def best_scale(scales: list[TargetScale], held_out: list[np.ndarray], rows: FitRows) -> int:
    losses = [s.loss(scores, rows) / s.margin for s, scores in zip(scales, held_out, strict=True)]
    return int(np.argmin(losses))


def _spread(values: np.ndarray) -> float:
    span = np.ptp(values)
    return float(span * ((values - values.min()) / span).std())

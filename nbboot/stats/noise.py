"""The noise around a fit: its size at each row, and how much of it may be pattern not yet found."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from nbboot.stats.choice import lowest
from nbboot.stats.decomposition import all_classes
from nbboot.stats.ridge import PrincipalAxes, left_out
from nbboot.stats.units import Units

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

# Neighbours are sought for this many rows, among that many.
MOST_ASKED, MOST_SEARCHED = 200, 2_000
# With this ratio of the nearest row's squared distance to a random one's, anything may hide.
SPARSE = 0.08
# If the loss falls as slowly as rows ** -0.15, ten doublings' worth of the last one is to come.
DOUBLINGS = 10
# What neighbours have in common counts only past this many standard errors, beyond chance.
BEYOND_CHANCE = 2.5
# With fewer degrees of freedom than this, repeated inputs say next to nothing about the noise.
LEAST_SPARE = 5
# The lower bound on that noise is the lower end of its 95% interval.
TAIL = 0.025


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


def hidden_between_rows(
    x: np.ndarray, numeric: np.ndarray, misses: np.ndarray, units: Units, rng: np.random.Generator
) -> tuple[float, float]:
    """Two shares of the (row, output) `misses`: what could hide in the gaps between neighbouring
    rows, and what neighbours are seen to have in common."""
    rows = rng.permutation(len(x))[:MOST_SEARCHED]
    x, misses, unit, asked = x[rows], misses[rows], units.codes[rows], slice(MOST_ASKED)
    distance = _distances(x, numeric)
    typical = distance.mean()
    # A row of the same unit, or a copy, shares the noise too, and so tells nothing of it.
    copies = (distance == 0) & (misses[asked, None, 0] == misses[:, 0])
    distance[copies | (unit[asked, None] == unit)] = np.inf
    gaps = distance.min(axis=1)
    sparse = np.minimum(gaps, typical).mean() / typical / SPARSE if typical else 0.0
    # Among equally near rows each row takes a different one, the next after itself.
    nearest = distance == gaps[:, None]
    later = nearest & (np.arange(len(x)) > np.arange(len(gaps))[:, None])
    neighbour = np.where(later.any(axis=1), later.argmax(axis=1), nearest.argmax(axis=1))
    misses = misses / (np.abs(misses).max() or 1)
    products = (misses[asked] * misses[neighbour]).sum(axis=1)
    products /= np.square(misses[asked]).sum(axis=1).mean() or 1
    common = products.mean() - BEYOND_CHANCE * products.std() / np.sqrt(len(products))
    return float(min(sparse, 1)), float(np.clip(common, 0, 1))


def _distances(x: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """(asked row, row), squared, with each input counting alike. Numbers go by their ranks."""
    distance = np.zeros((min(len(x), MOST_ASKED), len(x)), dtype=np.float32)
    for column, is_number in zip(x.T, numeric, strict=True):
        _, codes, ties = np.unique(column, return_inverse=True, return_counts=True)
        if is_number:
            ranks = (ties.cumsum() - ties / 2)[codes].astype(np.float32)
            apart = np.square(ranks[:MOST_ASKED, None] - ranks)
        else:
            apart = (codes[:MOST_ASKED, None] != codes).astype(np.float32)
        distance += apart / (apart.mean() or 1)
    return distance


def hidden_past_curve(error: float, training_error: float, inputs: int, rows: float) -> float:
    """The share of a pilot's held-out `error` that its learning curve could still lose.

    Half the gap to the training error is what the last doubling of the rows gained. A fit that has
    found nothing has no gap either, so each input counts as at least three parameters to learn.
    """
    gained = max((1 - training_error / error) / 2 if error else 0, 3 * inputs / rows)
    return min(DOUBLINGS * gained, 1)


def repeat_noise(place: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
    """The variance among rows of one `place` (equal inputs), and a lower bound on it; None if such
    rows are few."""
    spare = len(y) - place.max() - 1
    if spare < LEAST_SPARE:
        return None
    means = np.bincount(place, y) / np.bincount(place)
    squares = float(((y - means[place]) ** 2).sum())
    return squares / spare, squares / float(chdtri(spare, TAIL))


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

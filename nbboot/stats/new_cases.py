"""Intervals for one new case, from held-out predictions.

A quantity's misses are a size, which follows the prediction and the inputs, times one shape. A
probability is recalibrated, and widened by the spread of refits.

The numbers were set on the tuning tables of tests/benchmarks/new_cases.py.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import expit, logit

from nbboot.stats.calibration import logistic_line
from nbboot.stats.choice import first_largest
from nbboot.stats.error_interval import critical_value
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units

# The prior standard deviation of a term's effect on the logarithm of the size.
PRIOR = 1.0
# A term enters if its squared score passes the 2 log(terms) that chance reaches, by this much.
ENTRY = 2.0
MOST_TERMS = 8
# A miss counts for at most this many times its fitted size, so one wild row starts no term.
WILD = 4.0
# A standard normal miss's mean size, and the squared relative spread of that size.
MEAN_SIZE, DISPERSION = np.sqrt(2 / np.pi), np.pi / 2 - 1
SCORING_STEPS = 8
# The size may jump where these shares of the rows lie beyond, at either end of a number.
ENDS = np.array([0.1, 0.15, 0.2, 0.3, 0.5])
# With more inputs than this, trying every such jump would cost more than the fits do.
MOST_CUT_INPUTS = 50

# A limit shows once this many rows, plus this share of all, lie on it or should have passed it.
LIMIT_ROWS, LIMIT_SHARE = 3, 0.01
# Rounding makes ties too, so a pile has this many times the rows of the next value.
PILE = 3
# The slope and the bend of the misses' size are pulled to zero as if by this many flat rows.
SHRINKAGE = (0.0, 15.0, 30.0)
# A quadratic can dip to nothing, so no size is under this share of the mean one.
LEAST_SIZE = 0.35
# One wild miss would bend the curve, so sizes are cut at this quantile while it is fitted.
WILD_MISS = 0.97
# Past the held-out predictions nothing was tested: the half-width grows by this times the distance.
UNTESTED = 2.0
# The recalibration of log odds is pulled toward none as if by this many rows that agree.
CALIBRATED_ROWS = 5
# A penalty damps the refits' spread with the log odds; at most this much of that is undone.
MOST_STRETCH = 2


def rank_terms(ranked: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(row, 3): the first Legendre polynomials of each value's rank, with unit variance."""
    places = sum(np.searchsorted(ranked, values, side) for side in ("left", "right"))
    rank = np.asarray(places) / len(ranked) - 1
    return np.column_stack([np.ones(len(rank)), 3**0.5 * rank, 5**0.5 * (3 * rank**2 - 1) / 2])


@dataclass(frozen=True, eq=False)
class Band:
    """One category, or the numbers on one side of a cut."""

    place: int
    low: float
    high: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray((self.low <= x[:, self.place]) & (x[:, self.place] <= self.high))


@dataclass(frozen=True, eq=False)
class Trend:
    """A slope or a bend in the rank of a number. An empty cell adds nothing."""

    place: int
    ranked: np.ndarray
    degree: int

    def __call__(self, x: np.ndarray) -> np.ndarray:
        cells = x[:, self.place]
        return np.where(np.isnan(cells), 0, rank_terms(self.ranked, cells)[:, self.degree])


@dataclass(frozen=True, eq=False)
class GapPattern:
    """Rows with just these inputs empty. A model can learn what one pattern means, as when no
    garage has an age, and that says nothing of rows with other gaps."""

    empty: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray((np.isnan(x) == self.empty).all(axis=1))


Terms = tuple[Band | Trend | GapPattern, ...]


@dataclass(frozen=True, eq=False)
class InputEffects:
    """`slopes` is (term,), or (row, term) to give each row its own."""

    terms: Terms = ()
    slopes: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def size(self, usual: np.ndarray, x: np.ndarray, gap_spread: np.ndarray) -> np.ndarray:
        logs, gaps = self.slopes * _values(self.terms, x).T, _are_gaps(self.terms)
        own, whole = (np.exp(logs[:, which].sum(axis=1)) for which in (~gaps, gaps))
        return np.asarray(np.hypot(usual * own, MEAN_SIZE * gap_spread) * whole)


def fit_effects(
    sizes: np.ndarray, along: np.ndarray, held: HeldOut, numeric: np.ndarray, gap_spread: np.ndarray
) -> tuple[InputEffects, InputEffects, np.ndarray]:
    """The effects, those that were fitted without each row, and the sizes with them taken out.

    `along` is the (row, 3) `rank_terms` of the prediction, which the inputs must add to. The
    effects are the mean of one fit without each fold, which softens the choice of terms.
    """
    terms, unit = _candidates(held.x, numeric), sizes.mean()
    folds, fold = np.unique(held.fold[0], return_inverse=True)
    if not unit or not terms:
        return InputEffects(), InputEffects(), sizes
    design, gaps = np.vstack([along.T, _values(terms, held.x)]), _are_gaps(terms)
    # The cuts of one input share the odds of one term, so a trend that does as well goes first.
    is_cut = np.array([isinstance(term, Band) and term.low < term.high for term in terms])
    rivals = (~is_cut).sum() * np.where(is_cut, 2 * len(ENDS), 1)
    entry = (2 * np.log(rivals) + ENTRY) * held.units.design_effect(sizes)
    fits = np.array(
        [
            _stepwise(design[:, rows], gaps, sizes[rows] / unit, gap_spread[rows] / unit, entry)
            for rows in fold != np.arange(len(folds))[:, None]
        ]
    )
    used = np.flatnonzero(fits[:, 3:].any(axis=0))
    terms, slopes = tuple(terms[place] for place in used), fits[:, 3 + used]
    effects = InputEffects(terms, slopes.mean(axis=0))
    usual = unit * np.exp(along @ fits[:, :3].mean(axis=0))
    plain = sizes * (usual / effects.size(usual, held.x, gap_spread))
    return effects, InputEffects(terms, slopes[fold]), plain


def _values(terms: Terms, x: np.ndarray) -> np.ndarray:
    return np.array([term(x) for term in terms], dtype=float).reshape(len(terms), len(x))


def _are_gaps(terms: Terms) -> np.ndarray:
    return np.array([isinstance(term, GapPattern) for term in terms], dtype=bool)


def _candidates(x: np.ndarray, numeric: np.ndarray) -> Terms:
    empty = np.isnan(x)
    patterns, counts = np.unique(empty[empty.any(axis=1)], axis=0, return_counts=True)
    found: Terms = tuple(map(GapPattern, patterns[np.argsort(-counts, kind="stable")[:MOST_TERMS]]))
    for place, cells in enumerate(x.T):
        ranked = np.sort(cells[~empty[:, place]])
        codes, counts = np.unique(ranked, return_counts=True)
        if len(codes) == 2:
            rarer = codes[counts.argmin()]
            found += (Band(place, rarer, rarer),)
        elif len(codes) > 2:
            # A number that repeats this often may be the code of a meter or a site.
            repeated = counts >= (len(cells) / 10 if numeric[place] else 2)
            found += tuple(Band(place, code, code) for code in codes[repeated])
            found += tuple(Trend(place, ranked, degree) for degree in (1, 2) if numeric[place])
            if numeric[place] and x.shape[1] <= MOST_CUT_INPUTS:
                lows, highs = map(np.unique, np.quantile(ranked, [ENDS, 1 - ENDS], method="lower"))
                found += tuple(Band(place, -np.inf, cut) for cut in lows)
                found += tuple(Band(place, cut, np.inf) for cut in highs)
    return found


def _stepwise(
    design: np.ndarray,
    gaps: np.ndarray,
    sizes: np.ndarray,
    gap_spread: np.ndarray,
    entry: np.ndarray,
) -> np.ndarray:
    """A coefficient for each row of the (3 + term, row) design.

    The first three are always in, and the terms enter one at a time, by a score test.
    """
    gaps, entry = np.append([False] * 3, gaps), np.append([0] * 3, entry)
    used, found = np.arange(len(design)) < 3, np.zeros(len(design))
    ridge = np.append(1e-6, np.full(len(design) - 1, DISPERSION / PRIOR**2))
    for _ in range(MOST_TERMS + 1):
        for _ in range(SCORING_STEPS):
            own = np.exp(found[used & ~gaps] @ design[used & ~gaps])
            both = np.hypot(own, MEAN_SIZE * gap_spread)
            share, fitted = np.square(own / both), both * np.exp(found[gaps] @ design[gaps])
            residuals = np.minimum(sizes / fitted, WILD) - 1
            jacobian = design[used] * np.where(gaps[used, None], 1, share)
            inverse = np.linalg.inv(jacobian @ jacobian.T + np.diag(ridge[used]))
            found[used] += inverse @ (jacobian @ residuals - (ridge * found)[used])
        tried = design * np.where(gaps[:, None], 1, share)
        overlap = tried @ jacobian.T
        information = np.vecdot(tried, tried) - np.vecdot(overlap @ inverse, overlap) + ridge
        scores = np.square(tried @ residuals) / information - entry * np.mean(residuals**2)
        scores[used] = 0
        if scores.max() <= 0:
            break
        used[first_largest(scores)] = True
    return found


def shown_limits(y: np.ndarray, fitted: np.ndarray) -> tuple[float, float]:
    """The limits that the targets show. Merely staying on one side of a number shows nothing."""
    low = _floor(y, fitted, (0,))
    return low, -_floor(-y, -fitted, (0, -1, -100) if y.min() >= 0 else (0,))


def _floor(y: np.ndarray, fitted: np.ndarray, round_numbers: tuple[int, ...]) -> float:
    """A value at which the targets pile up, or a round one that their misses should have passed."""
    (least, *_), (pile, following, *_) = np.unique(np.append(y, np.inf), return_counts=True)
    enough = LIMIT_ROWS + LIMIT_SHARE * len(y)
    if pile >= max(enough, PILE * following):
        return float(least)
    for limit in round_numbers:
        if limit <= least:
            passing = np.searchsorted(np.sort(y - fitted), limit - fitted) / len(y)
            return limit if np.where(y == limit, 1, passing).sum() >= enough else -np.inf
    return -np.inf


@dataclass(frozen=True, eq=False)
class Misses:
    """Held-out misses as a size that depends on the prediction and the inputs, times one shape.

    ranked: the held-out predictions in order
    curve:  the size's coefficients along their rank, and `least` its floor
    scaled: (repeat, row) each miss over the size that was fitted without it
    trials: as many independent misses as would tell the same
    weights: the rows', by which the shape is that of the population
    """

    ranked: np.ndarray
    curve: np.ndarray
    least: float
    scaled: np.ndarray
    trials: float
    effects: InputEffects = InputEffects()
    weights: np.ndarray | None = None

    @classmethod
    def learn(
        cls,
        held: HeldOut,
        numeric: np.ndarray,
        gap_spread: np.ndarray,
        limits: tuple[float, float],
        in_time: bool = False,
    ) -> Self:
        y, held_out = held.targets[:, 0], held.prediction[..., 0]
        misses = y - held_out.clip(*limits)
        usual = (held_out.mean(axis=0) if in_time else _without_fold_shift(held)).clip(*limits)
        ranked = np.sort(usual)
        terms = rank_terms(ranked, usual)
        sizes = np.abs(misses).mean(axis=0)
        effects, without_row, sizes = fit_effects(sizes, terms, held, numeric, gap_spread)
        sizes = sizes.clip(max=np.quantile(sizes, WILD_MISS) or np.inf)
        inverse = np.linalg.inv(terms.T @ terms + np.diag(SHRINKAGE))
        curve, leverage = inverse @ terms.T @ sizes, np.vecdot(terms @ inverse, terms)
        least = LEAST_SIZE * float(sizes.mean())
        left_out = np.maximum((terms @ curve - leverage * sizes) / (1 - leverage), least)
        scaled = misses / without_row.size(left_out, held.x, gap_spread) if least else misses
        trials = len(y) / held.units.design_effect(scaled.mean(axis=0))
        return cls(ranked, curve, least, scaled, trials, effects, held.units.weights)

    def bounds(
        self, prediction: np.ndarray, x: np.ndarray, gap_spread: np.ndarray, confidence: float
    ) -> np.ndarray:
        """(2, row)."""
        usual = np.maximum(rank_terms(self.ranked, prediction) @ self.curve, self.least)
        size = self.effects.size(usual, x, gap_spread)
        untested = UNTESTED * (prediction - prediction.clip(self.ranked[0], self.ranked[-1]))
        share = (1 - confidence) / 2
        down, up = (
            np.hypot(size * max(upper_tail(side, share, self.trials, self.weights), 0), untested)
            for side in (-self.scaled, self.scaled)
        )
        return np.stack([prediction - down, prediction + up])


def _without_fold_shift(held: HeldOut) -> np.ndarray:
    """Each row's prediction, less what leaving its fold out did to the mean target.

    That moves a prediction away from the row's own target. For a weak model it would decide the
    ranks, and so put the largest misses at the ends, where no new case is predicted.
    """
    y = held.targets[:, 0]
    centred = y - y.mean()
    shifts = [(np.bincount(f, centred) / (len(y) - np.bincount(f)).clip(1))[f] for f in held.fold]
    apart = (held.prediction[..., 0] + shifts).mean(axis=0) - y.mean()
    return np.asarray(y.mean() + (apart / (y.std() or 1)).round(9) * (y.std() or 1))


def quantile(values: np.ndarray, share: float, weights: np.ndarray | None) -> float:
    """Hazen's: each value stands at the middle of its weight."""
    order = np.argsort(values)
    mass = np.ones(len(values)) if weights is None else weights[order]
    return float(np.interp(share * mass.sum(), mass.cumsum() - mass / 2, values[order]))


def upper_tail(
    values: np.ndarray, share: float, trials: float, weights: np.ndarray | None
) -> float:
    """What a new value exceeds this `share` of the time, from (repeat, row) values.

    The k-th largest of n is passed k / (n + 1) of the time. Beyond the largest, the tail is taken
    as exponential, with the mean excess of the top fifth.
    """
    place = share * (trials + 1)
    seen = np.mean([quantile(one, 1 - (max(place, 1) - 0.5) / trials, weights) for one in values])
    if place >= 1:
        return float(seen)
    if weights is None:
        start = np.quantile(values, 0.8)
    else:
        start = quantile(values.ravel(), 0.8, np.tile(weights, len(values)))
    excess = np.average(np.maximum(values - start, 0), axis=1, weights=weights).mean() / 0.2
    return float(seen - excess * np.log(place))


@dataclass(frozen=True, eq=False)
class Recalibration:
    """The line from a model's log odds of one class to those that held-out rows bore out."""

    line: np.ndarray
    covariance: np.ndarray
    # No sample tells a probability nearer than this to 0 or 1.
    least: float
    units: float

    @classmethod
    def learn(cls, happened: np.ndarray, held_out: np.ndarray, units: Units) -> Self:
        """`held_out` is the (repeat, row) probability of what `happened` marks."""
        repeats, rows = held_out.shape
        least = 0.5 / rows
        own = np.ones(rows) if units.weights is None else units.weights / units.weights.mean()
        said = held_out.clip(least, 1 - least).ravel()
        weight = np.tile(own, repeats) * (1 + CALIBRATED_ROWS / rows) / repeats
        outcome = (np.tile(happened, repeats) * rows + said * CALIBRATED_ROWS) / (
            rows + CALIBRATED_ROWS
        )
        line = np.array(logistic_line(logit(said), outcome, weight))
        terms = np.column_stack([np.ones(len(said)), logit(said)])
        borne = expit(terms @ line)
        information = (terms.T * weight * borne * (1 - borne)) @ terms + np.diag([1e-9, 1])
        effect = units.design_effect(happened - held_out.mean(axis=0))
        return cls(line, effect * np.linalg.inv(information), least, units.effective_count)

    def bounds(
        self, probability: np.ndarray, halves: np.ndarray, confidence: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """`halves` is (fit, point), from fits to half of the rows each.

        They vary around their mean as fits to all rows would between samples. A penalty hides
        that variation and pulls every fit the same way, which the held-out rows show.
        """
        odds = logit(probability.clip(self.least, 1 - self.least))
        terms, critical = (
            np.column_stack([np.ones(len(odds)), odds]),
            critical_value(confidence, self.units),
        )
        half = critical * np.sqrt(np.vecdot(terms @ self.covariance, terms))
        low, borne, high = (_angle(expit(terms @ self.line + k * half)) for k in (-1, 0, 1))
        spread = (
            critical * _angle(halves).std(axis=0, ddof=1) * np.clip(self.line[1], 1, MOST_STRETCH)
        )
        own = _angle(probability)
        lower = np.minimum(own - spread, borne - np.hypot(spread, borne - low))
        upper = np.maximum(own + spread, borne + np.hypot(spread, high - borne))
        lower, upper = np.sin(np.clip([lower, upper], 0, np.pi / 2)) ** 2
        return np.minimum(lower, probability), np.maximum(upper, probability)


def _angle(probability: np.ndarray) -> np.ndarray:
    """The scale on which a share varies alike at any size, unlike its log odds."""
    return np.asarray(np.arcsin(np.sqrt(probability.clip(0, 1))))

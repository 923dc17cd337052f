"""Which kinds of row a model misses by more: a gamma regression of the misses' size.

    size = hypot(usual size * exp(the inputs' terms), gap size) * exp(the term for its gaps)

A row's gap size is how far its prediction would move, on average, if its gaps were filled in.
"""

from dataclasses import dataclass, field

import numpy as np

from nbboot.stats.choice import first_largest
from nbboot.stats.metrics import HeldOut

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

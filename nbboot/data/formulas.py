"""Is a quantity an exact formula of a few inputs: a sum, a difference, a product or a ratio?"""

from itertools import combinations_with_replacement, permutations

import numpy as np

# An exact formula shows on any rows, so a few hundred are enough.
MOST_ROWS = 500
MOST_TERMS = 12
# Every pair of this many inputs is tried as a product and a ratio.
MOST_PAIRED = 30
# Among this many inputs, sums of several products and ratios are tried too.
MOST_MIXED = 12
# Rows beyond a formula's terms that must fit too, so that an exact fit is no chance.
SPARE_ROWS = 6
# A formula counts only if unrelated columns would offer one so close this seldom.
CHANCE = 1e-4
# Misses this small, as a share of the target's spread, are those of single precision.
EXACT = 1e-4
# Misses within the target's last digit count as exact, if that digit is this fine or finer.
FINE_ROUNDING = 0.05
# Rounded inputs add their own last digits, which are allowed up to this share of the spread.
INPUT_ROUNDING = 0.01


def exact_formula(x: np.ndarray, y: np.ndarray) -> list[int]:
    """The places of two or more columns that give `y` but for rounding, or none."""
    rows = np.unique(np.linspace(0, len(y) - 1, MOST_ROWS).astype(int))
    x, y = x[rows], y[rows]
    if x.shape[1] < 2 or not np.ptp(y):
        return []
    slack = _slack(y)
    found = _linear(x, y, slack)
    positive = np.flatnonzero(x.min(axis=0) > 0)
    if not found and y.min() > 0:  # a product of powers is a sum of logarithms
        found = positive[_linear(np.log(x[:, positive]), np.log(y), slack / y)].tolist()
    found = found or _pair(x[:, :MOST_PAIRED], y, slack)
    return found or _mixed(x[:, :MOST_MIXED], y, slack)


def _slack(y: np.ndarray) -> np.ndarray:
    """How far each value may be from a formula that it was rounded from."""
    grains = 10.0 ** -np.arange(9)
    fits = [grain for grain in grains if np.allclose(y / grain, np.rint(y / grain), 0, 1e-6)]
    grain = fits[0] if fits and fits[0] <= FINE_ROUNDING * y.std() else 0
    rounding = max(0.75 * grain, min(2 * grain, INPUT_ROUNDING * y.std()))
    return np.full(len(y), max(rounding, EXACT * y.std()))


def _most_terms(candidates: int, y: np.ndarray, slack: np.ndarray) -> int:
    """Each term is a choice among the candidates, and each further row must hit its slack."""
    rows = len(y) - np.unique_counts(y).counts.max() + 1
    hit = np.log(min(np.median(slack) / y.std(), 0.5))
    by_chance = (np.log(CHANCE) - (rows - 1) * hit) / (np.log(max(candidates, 1)) - hit)
    return int(min(MOST_TERMS, candidates, rows - SPARE_ROWS, by_chance))


def _standardised(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=0)
    centred /= np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), np.inf)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300))


def _misses(z: np.ndarray, y: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Each row's miss, in units of its slack, from the best line through the columns `z`."""
    design, target = np.column_stack([np.ones(len(y)), z]) / slack[:, None], (y - y.mean()) / slack
    return np.asarray(target - design @ np.linalg.lstsq(design, target)[0])


def _linear(x: np.ndarray, y: np.ndarray, slack: np.ndarray) -> list[int]:
    """Start from the best pair, since `after` and `before` may each say little alone."""
    most = _most_terms(x.shape[1], y, slack)
    if most < 2:
        return []
    z = _standardised(x)

    def exact(places: list[int]) -> bool:
        return bool(np.abs(_misses(z[:, places], y, slack)).max() <= 1)

    kept = _best_pair(z, _standardised(y[:, None])[:, 0])
    while not exact(kept):
        if len(kept) == most:
            return []
        basis = np.linalg.qr(z[:, kept])[0]
        rest = z - basis @ (basis.T @ z)
        gains = np.abs((y - y.mean()) @ rest) / np.maximum(np.linalg.norm(rest, axis=0), 1e-7)
        gains[kept] = -1
        kept.append(int(gains.argmax()))
    for place in list(kept):
        if exact(fewer := [other for other in kept if other != place]):
            kept = fewer
    return sorted(kept) if len(kept) > 1 else []


def _best_pair(z: np.ndarray, y: np.ndarray) -> list[int]:
    between, own = z.T @ z, z.T @ y
    added = (own - between * own[:, None]) ** 2 / np.maximum(1 - between**2, 1e-12)
    np.fill_diagonal(added, -np.inf)
    return [
        int(place) for place in np.unravel_index((own[:, None] ** 2 + added).argmax(), added.shape)
    ]


def _pair(x: np.ndarray, y: np.ndarray, slack: np.ndarray) -> list[int]:
    """A line through one product or ratio, such as a change in percent."""
    first, second = np.array(list(permutations(range(x.shape[1]), 2))).T
    with np.errstate(all="ignore"):
        terms = np.hstack([x[:, first] * x[:, second], x[:, first] / x[:, second]])
    if not _most_terms(terms.shape[1], y, slack) > 0:
        return []
    terms[:, ~np.isfinite(terms).all(axis=0)] = 0
    z = _standardised(terms)
    best = int(np.abs((y - y.mean()) @ z).argmax())
    if np.abs(_misses(z[:, best], y, slack)).max() > 1:
        return []
    return sorted([int(first[best % len(first)]), int(second[best % len(first)])])


def _mixed(x: np.ndarray, y: np.ndarray, slack: np.ndarray) -> list[int]:
    """A sum of inputs, products and ratios, such as price times quantity plus postage."""
    places = range(x.shape[1])
    products = list(combinations_with_replacement(places, 2))
    ratios = list(permutations(places, 2))
    with np.errstate(all="ignore"):
        paired = [x[:, a] * x[:, b] for a, b in products] + [x[:, a] / x[:, b] for a, b in ratios]
    terms = np.column_stack([x, *paired])
    terms[:, ~np.isfinite(terms).all(axis=0)] = 0
    sources = [*((place,) for place in places), *products, *ratios]
    found = {place for term in _linear(terms, y, slack) for place in sources[term]}
    return sorted(found) if len(found) > 1 else []

"""Signs that a table will flatter any model: copied rows, leaks and row identifiers."""

from collections.abc import Callable
from itertools import combinations_with_replacement, pairwise, permutations
from typing import Any

import numpy as np
from scipy.special import ndtr

from nbboot.checks.columns import is_identifier, may_number_rows, missing_codes
from nbboot.data.layout import Input
from nbboot.data.sample import Sample
from nbboot.data.subjects import near_copies

# An input that alone explains this share of the target is all but the target.
LEAK = 0.99
# A perfect order is no chance once this many rows differ from the commonest target.
BEYOND_CHANCE = 10
# Hundreds of pairs are tried, so it takes more rows to rule chance out.
BEYOND_CHANCE_FOR_PAIRS = 14
# Had this many rows been expected to cross a cut, none would do so in under 1% of tables.
CROSSING = 5
# A category with up to this many labels may be a term in a formula.
FEW_LABELS = 6
JOINS: tuple[Callable[[np.ndarray, np.ndarray], np.ndarray], ...] = (
    np.subtract,
    np.add,
    np.multiply,
    np.divide,
    np.maximum,
    np.minimum,
    np.hypot,
    lambda a, b: np.abs(a - b),
)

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


def find_leaks(sample: Sample) -> list[str]:
    if sample.score_weights is not None:  # a row that was censored early has no target to give away
        sample = sample.take(sample.score_weights > 0)
    names, y = sample.layout.names, sample.outcome.values(sample.y)
    alone = [name for place, name in enumerate(names) if _leaks_alone(sample, place)]
    if alone:
        return alone
    x, sources = _columns(sample)
    gaps = np.isnan(x)
    # First without the inputs that have gaps, then without the rows in which they have them.
    for columns in np.unique([~gaps.any(axis=0), _affordable(gaps)], axis=0):
        rows = ~gaps[:, columns].any(axis=1)
        if found := _together(x[rows][:, columns], y[rows], not sample.outcome.is_quantity):
            places = np.unique(sources[columns][found])
            return [names[place] for place in places] if len(places) > 1 else []
    return []


def _columns(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, then a 0/1 column for each label of a few, and the input that each is from."""
    sources = np.flatnonzero(sample.layout.numeric).tolist()
    columns = [sample.x[:, sources]]
    for place, item in enumerate(sample.layout.inputs):
        if 1 < (labels := len(item.categories or ())) <= FEW_LABELS:
            codes = sample.x[:, place, None]
            columns.append(np.where(np.isnan(codes), np.nan, codes == np.arange(1, labels)))
            sources += [place] * (labels - 1)
    return np.hstack(columns), np.array(sources, dtype=int)


def _affordable(gaps: np.ndarray) -> np.ndarray:
    """The columns with the fewest gaps, as many as leave a third of the rows complete."""
    order = np.argsort(gaps.sum(axis=0), kind="stable")
    lost = np.logical_or.accumulate(gaps[:, order], axis=1).mean(axis=0)
    return np.isin(np.arange(gaps.shape[1]), order[lost <= 2 / 3])


def _together(x: np.ndarray, y: np.ndarray, classes: bool) -> list[int]:
    varied = np.flatnonzero(np.ptp(x, axis=0) > 0)
    x = x[:, varied]
    found = [] if classes else exact_formula(x, y)
    return [int(place) for place in varied[found or _paired(x, y, classes)]]


def _leaks_alone(sample: Sample, place: int) -> bool:
    item, known = sample.layout.inputs[place], ~np.isnan(sample.x[:, place])
    if known.sum() < min(BEYOND_CHANCE, len(sample)):
        return False
    column, outcome, lone = sample.x[known, place], sample.outcome, sample.x.shape[1] == 1
    y, observed = outcome.values(sample.y)[known], outcome.observed(sample.targets())[known]
    if outcome.is_quantity and _is_cut(column, y):
        return True
    if item.categories is None and lone and outcome.is_quantity:
        # A lone input that lines up with the target is a calibration, unless it is the target.
        return bool(np.abs(column - y).mean() < np.sqrt(1 - LEAK) * y.std())
    targets = observed - observed.mean(axis=0)
    if _explained(item, column, targets / (np.abs(targets).max() or 1)) > LEAK:
        return True
    if item.categories is not None or lone:
        return False
    return _in_order(column, y) or _in_order(column, _as_given(sample)[known])


def _as_given(sample: Sample) -> np.ndarray:
    """The target's own column: the count and not its rate, the time and not the event."""
    return sample.y[:, 0] if sample.outcome.columns else sample.y


def _is_cut(column: np.ndarray, y: np.ndarray) -> bool:
    """Whether the input's values part the target into ranges, as "low" does a weight.

    Real groups can lie apart too, but there at least one of them thins out towards the other.
    """
    order = np.argsort(y, kind="stable")
    starts = np.flatnonzero(np.diff(column[order])) + 1
    if not len(starts) + 1 == len(np.unique(column)) <= len(y) / 4:
        return False
    crossing = 0.0
    for below, above in pairwise(np.split(y[order], starts)):
        if below[-1] == above[0]:
            return False
        cut, sides = (above[0] + below[-1]) / 2, (s for s in (below, above) if np.ptp(s))
        expected = [len(side) * ndtr(-abs(cut - side.mean()) / side.std()) for side in sides]
        crossing += sum(expected) * all(rows > 0.5 for rows in expected)
    return crossing > CROSSING and len(y) - np.unique_counts(column).counts.max() >= BEYOND_CHANCE


def _in_order(column: np.ndarray, y: np.ndarray) -> bool:
    """Whether the target only rises, or only falls, with the input: its log, say, or a cut-off."""
    steps = np.diff(y[np.argsort(column, kind="stable")])
    if (steps.min() < 0 < steps.max()) or (np.diff(np.sort(column))[steps != 0] == 0).any():
        return False
    return bool(len(y) - np.unique_counts(y).counts.max() >= BEYOND_CHANCE)


def _paired(x: np.ndarray, y: np.ndarray, classes: bool) -> list[int]:
    """Two inputs that together sort the target, as `after - before` does "improved"."""
    rows = np.unique(np.linspace(0, len(y) - 1, MOST_ROWS).astype(int))
    x, y = x[rows, :MOST_PAIRED], y[rows]
    if x.shape[1] < 2 or len(y) - np.unique_counts(y).counts.max() < BEYOND_CHANCE_FOR_PAIRS:
        return []
    first, second = np.triu_indices(x.shape[1], 1)
    # Real classes can lie apart, and more ways to part them would take that for a leak.
    for join in JOINS[:2] if classes or len(np.unique(y)) <= FEW_LABELS else JOINS:
        with np.errstate(all="ignore"):
            terms = join(x[:, first], x[:, second])
        terms[:, ~np.isfinite(terms).all(axis=0)] = 0
        steps = np.diff(y[np.argsort(terms, axis=0)], axis=0)
        if classes:  # in whatever order, each class is one stretch
            sorts = np.count_nonzero(steps, axis=0) < len(np.unique(y))
        else:
            rounding = 1e-9 * np.ptp(y)
            steps[np.abs(steps) <= rounding] = 0
            sorts = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
        for pair in np.flatnonzero(sorts):
            if np.diff(np.sort(terms[:, pair]))[steps[:, pair] != 0].all():
                return [first[pair], second[pair]]
    return []


def _explained(item: Input, column: np.ndarray, targets: np.ndarray) -> float:
    """The share of the centred targets' variance that one input explains, net of chance."""
    total = (targets**2).sum()
    if not np.ptp(column) or not total:
        return 0.0
    values, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if len(values) <= len(column) / 4 and (item.categories is not None or targets.shape[1] > 1):
        means = np.stack([np.bincount(codes, target) for target in targets.T]) / sizes
        return float((sizes * means**2).sum() / total)
    centred = (column - column.mean()) / np.ptp(column)
    line = ((centred @ targets) ** 2).sum() / (centred @ centred) / total
    return float(line) if item.categories is None else 0.0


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


def screen(sample: Sample) -> dict[str, Any]:
    columns = zip(sample.layout.inputs, sample.x.T, strict=True)
    return {
        "duplicate_rows": _duplicates(sample),
        "suspect_codes": _suspect_codes(sample),
        "leaks": find_leaks(sample),
        "identifiers": [str(i.name) for i, column in columns if _identifies(i, column, sample)],
    }


def _suspect_codes(sample: Sample) -> dict[str, list[float]]:
    inputs = zip(sample.layout.inputs, sample.x.T, strict=True)
    columns = {str(i.name): x for i, x in inputs if i.categories is None and not i.is_date}
    columns[sample.target] = _as_given(sample)
    found = {name: missing_codes(x) for name, x in columns.items()}
    return {name: codes for name, codes in found.items() if codes}


def equal_rows(x: np.ndarray) -> np.ndarray:
    """A code from 0 for each row, shared by rows that are equal."""
    packed = np.ascontiguousarray(x + 0.0).view(np.dtype((np.void, 8 * x.shape[1])))
    return np.unique(packed.ravel(), return_inverse=True)[1]


def is_tally(sample: Sample) -> bool:
    """Whether no two rows are alike, though by chance many would be: a table of frequencies."""

    def pairs(table: np.ndarray) -> float:
        sizes = np.bincount(equal_rows(table))
        return float(sizes @ (sizes - 1) / 2)

    y, rows = sample.y.reshape(len(sample), -1), len(sample)
    expected = pairs(sample.x) * pairs(y) / (rows * (rows - 1) / 2)
    return expected >= BEYOND_CHANCE and not pairs(np.column_stack([sample.x, y]))


def _duplicates(sample: Sample) -> int:
    """Copies of a measured row that nothing keeps together. Coarse answers agree by chance."""
    table = np.column_stack([sample.x, sample.y])
    copies = int(len(sample) - 1 - equal_rows(table).max()) if sample.independent else 0
    is_measured = [True, False] if sample.outcome.columns else sample.outcome.is_quantity
    numeric = np.r_[sample.layout.numeric, is_measured]
    return copies if copies and near_copies(table, numeric, coarse=False) is not None else 0


def _identifies(item: Input, column: np.ndarray, sample: Sample) -> bool:
    known = ~np.isnan(column)
    column, rows = column[known], sample.rows[known]
    distinct = len(np.unique(column))
    if item.categories is not None:
        return distinct > max(10, len(column) / 2)
    if (
        distinct < max(len(column), len(sample) / 2)
        or item.is_date
        or (column != np.rint(column)).any()
    ):
        return False
    # A lone input that counts up is a year or a dose; beside others it is the row number.
    counts_up = np.ptp(column) <= 1.25 * np.ptp(rows) + 1 or (np.ptp(column - rows) == 0)
    name = str(item.name)
    named = is_identifier(name) or (may_number_rows(name) and counts_up)
    return bool(named or (counts_up and sample.x.shape[1] > 1))

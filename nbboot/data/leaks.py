"""Inputs that give the target away, alone or a few together."""

from collections.abc import Callable

import numpy as np

from nbboot.data.formulas import MOST_PAIRED, MOST_ROWS, exact_formula
from nbboot.data.layout import Input
from nbboot.data.sample import Sample

# An input that alone explains this share of the target is all but the target.
LEAK = 0.99
# A perfect order is no chance once this many rows differ from the commonest target.
BEYOND_CHANCE = 10
# Hundreds of pairs are tried, so it takes more rows to rule chance out.
BEYOND_CHANCE_FOR_PAIRS = 14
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


def find_leaks(sample: Sample) -> list[str]:
    names = sample.layout.names
    alone = [name for place, name in enumerate(names) if _leaks_alone(sample, place)]
    if alone:
        return alone
    x, sources = _columns(sample)
    gaps = np.isnan(x)
    # First without the inputs that have gaps, then without the rows in which they have them.
    for columns in np.unique([~gaps.any(axis=0), _affordable(gaps)], axis=0):
        rows = ~gaps[:, columns].any(axis=1)
        if found := _together(x[rows][:, columns], sample.y[rows], sample.has_classes):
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
    column, y, lone = sample.x[known, place], sample.y[known], sample.x.shape[1] == 1
    if item.categories is None and lone and not sample.has_classes:
        # A lone input that lines up with the target is a calibration, unless it is the target.
        return bool(np.abs(column - y).mean() < np.sqrt(1 - LEAK) * y.std())
    targets = sample.targets(y) - sample.targets(y).mean(axis=0)
    if _explained(item, column, targets / (np.abs(targets).max() or 1)) > LEAK:
        return True
    return item.categories is None and not lone and _in_order(column, y)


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

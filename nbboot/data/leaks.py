"""Inputs that give the target away, alone or a few together."""

from itertools import combinations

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


def find_leaks(sample: Sample) -> list[str]:
    names = sample.layout.names
    alone = [name for place, name in enumerate(names) if _leaks_alone(sample, place)]
    if alone:
        return alone
    # A target that was computed from some inputs is empty wherever they are.
    whole = np.flatnonzero(sample.layout.numeric & (np.ptp(sample.x, axis=0) > 0))
    x = sample.x[:, whole]
    found = _compared(x, sample.y) if sample.has_classes else exact_formula(x, sample.y)
    return [names[place] for place in whole[found]]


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


def _compared(x: np.ndarray, y: np.ndarray) -> list[int]:
    """Two inputs whose difference sorts the classes, as `after - before` does "improved"."""
    x, y = x[:MOST_ROWS, :MOST_PAIRED], y[:MOST_ROWS]
    if len(y) - np.unique_counts(y).counts.max() < BEYOND_CHANCE_FOR_PAIRS:
        return []
    pairs = combinations(range(x.shape[1]), 2)
    return next(([a, b] for a, b in pairs if _in_order(x[:, a] - x[:, b], y)), [])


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

"""Signs that a table will flatter any model: copied rows, leaks and row identifiers."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from nbboot.data.layout import Input
from nbboot.data.sample import Sample

# An input that alone explains this share of the target is all but the target.
LEAK = 0.99
# A perfect order is no chance once this many rows differ from the commonest target.
BEYOND_CHANCE = 10
# Columns that are related repeat a row more often than shuffled ones do.
RELATED_COLUMNS = 1.5
IDENTIFIER_NAME = re.compile(
    r"(?i:^(id|index|row|key|unnamed: \d+)$|[ _.-]id$|^id[ _.-])|[a-z]I[dD]$"
)


def screen(sample: Sample) -> dict[str, Any]:
    columns = list(zip(sample.layout.inputs, sample.x.T, strict=True))
    targets = sample.targets() - sample.targets().mean(axis=0)
    targets /= np.abs(targets).max() or 1
    copies = _duplicates(sample)
    return {
        "duplicate_rows": copies,
        "chance_duplicates": _chance_duplicates(sample) if copies else 0,
        "leaks": [str(i.name) for i, column in columns if _leaks(i, column, targets, sample)],
        "identifiers": [str(i.name) for i, column in columns if _identifies(i, column, sample)],
    }


def equal_rows(x: np.ndarray) -> np.ndarray:
    """A code from 0 for each row, shared by rows that are equal."""
    packed = np.ascontiguousarray(x + 0.0).view(np.dtype((np.void, 8 * x.shape[1])))
    return np.unique(packed.ravel(), return_inverse=True)[1]


def _duplicates(sample: Sample) -> int:
    """Copies of a row, but for those that `groups` or `time` already keep in one fold."""
    codes = equal_rows(np.column_stack([sample.x, sample.y]))
    together = sample.groups if sample.groups is not None else sample.time
    places = len(sample) if together is None else equal_rows(np.c_[codes, together]).max() + 1
    return int(places - codes.max() - 1)


def _chance_duplicates(sample: Sample) -> int:
    """As many copies as coarse columns may well give, judged by shuffling each on its own."""
    rng = np.random.default_rng(0)
    shuffled = replace(sample, x=rng.permuted(sample.x, axis=0), y=rng.permutation(sample.y))
    return round(RELATED_COLUMNS * _duplicates(shuffled))


def _leaks(item: Input, column: np.ndarray, targets: np.ndarray, sample: Sample) -> bool:
    if item.categories is None and sample.x.shape[1] == 1 and not sample.has_classes:
        # A lone input that lines up with the target is a calibration, unless it is the target.
        return bool(np.abs(column - sample.y).mean() < np.sqrt(1 - LEAK) * sample.y.std())
    if _explained(item, column, targets) > LEAK:
        return True
    return item.categories is None and sample.x.shape[1] > 1 and _in_order(column, sample)


def _in_order(column: np.ndarray, sample: Sample) -> bool:
    """Whether the target only rises, or only falls, with the input: its log, say, or a cut-off."""
    steps = np.diff(sample.y[np.argsort(column, kind="stable")])
    if (steps.min() < 0 < steps.max()) or (np.diff(np.sort(column))[steps != 0] == 0).any():
        return False
    sizes = np.unique(sample.y, return_counts=True)[1]
    return bool(len(column) - sizes.max() >= BEYOND_CHANCE)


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


def _identifies(item: Input, column: np.ndarray, sample: Sample) -> bool:
    distinct = len(np.unique(column))
    if item.categories is not None:
        return distinct > max(10, len(column) / 2)
    if distinct < len(column) or item.is_date or (column != np.rint(column)).any():
        return False
    # A lone input that counts up is a year or a dose; beside others it is the row number.
    counts_up = np.ptp(column) <= 1.25 * np.ptp(sample.rows) + 1 or (
        np.ptp(column - sample.rows) == 0
    )
    named = IDENTIFIER_NAME.search(str(item.name)) is not None
    return named or bool(counts_up and sample.x.shape[1] > 1)

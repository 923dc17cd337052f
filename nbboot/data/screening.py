"""Signs that a table will flatter any model: copied rows, leaks and row identifiers."""

from dataclasses import replace
from typing import Any

import numpy as np

from nbboot.checks.codes import missing_codes
from nbboot.checks.names import is_identifier, may_number_rows
from nbboot.data.layout import Input
from nbboot.data.leaks import find_leaks
from nbboot.data.sample import Sample

# Columns that are related repeat a row more often than shuffled ones do.
RELATED_COLUMNS = 1.5


def screen(sample: Sample) -> dict[str, Any]:
    columns = zip(sample.layout.inputs, sample.x.T, strict=True)
    copies = _duplicates(sample)
    return {
        "duplicate_rows": copies,
        "chance_duplicates": _chance_duplicates(sample) if copies else 0,
        "suspect_codes": _suspect_codes(sample),
        "leaks": find_leaks(sample),
        "identifiers": [str(i.name) for i, column in columns if _identifies(i, column, sample)],
    }


def _suspect_codes(sample: Sample) -> dict[str, list[float]]:
    inputs = zip(sample.layout.inputs, sample.x.T, strict=True)
    columns = {str(i.name): x for i, x in inputs if i.categories is None and not i.is_date}
    found = {name: missing_codes(x) for name, x in (columns | {sample.target: sample.y}).items()}
    return {name: codes for name, codes in found.items() if codes}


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

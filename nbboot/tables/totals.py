"""Find rows that sum up other rows, and would pass for cases. A label alone never makes one."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from nbboot.tables.grid import Cell, Column
from nbboot.tables.numbers import MARKS, Numerals

TOTAL = re.compile(r"(?:^|.* )(?:sub-?)?total(?: .*|:)?", re.IGNORECASE)
SUMMARY = re.compile(
    r"(?:(?P<sum>(?:grand |sub-?)?total(?:s|es|e)?|sum|suma|summe|somme|gesamt)"
    r"|(?P<mean>mean|average|avg|media|promedio|mittelwert|moyenne)|(?P<median>median)"
    r"|(?P<sd>sd|std|st\.? ?dev)|(?P<min>min)|(?P<max>max)|(?P<count>count))[.:]?",
    re.IGNORECASE,
)
# What a cell may hold under each label. A spreadsheet's row of totals counts what it cannot add.
STATISTICS: dict[str, list[Callable[[np.ndarray], Any]]] = {
    "sum": [np.sum, len],
    "mean": [np.mean],
    "median": [np.median],
    "sd": [np.std, partial(np.std, ddof=1)],
    "min": [np.min],
    "max": [np.max],
    "count": [len],
}
FEWEST_ROWS = 5
COLUMNS_JUDGED = 20
SLACK = 0.05  # of the column's spread, for a figure that was typed in


def is_summary(label: str, row: Sequence[Cell], others: Sequence[Sequence[Cell]]) -> bool:
    """Whether the figures of `row` are what its label says of `others`."""
    named = SUMMARY.fullmatch(label)
    assert named is not None and named.lastgroup is not None
    columns = zip_longest(row, *others, fillvalue="")
    with_figure = (cells for cells in columns if _numerals(cells[:1]).forms[0])
    found = list(map(_numerals, islice(with_figure, COLUMNS_JUDGED)))
    return any(_bear_out(named.lastgroup, found, mark) for mark in MARKS)


def _numerals(cells: Sequence[Cell]) -> Numerals:
    return Numerals.find(Column.of("", cells, np.arange(len(cells)), "line"))


def _bear_out(kind: str, columns: list[Numerals], mark: str) -> bool:
    """Each column starts with the row's own figure. `mark` settles cells such as 1.234."""
    agreeing = 0
    for numerals in columns:
        plain = numerals.plain(mark)
        values = np.array(plain, dtype=float)[numerals.column.codes]
        figure, parts = values[0], values[1:][np.isfinite(values[1:])]
        if not np.isfinite(figure) or len(parts) < (2 if kind == "sum" else 3):
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            if kind == "sum" and len(parts) >= FEWEST_ROWS and _is_near_sum(figure, parts):
                return True
            last_digit = int(Decimal(plain[0]).as_tuple().exponent)
            slack = max(10.0 ** min(last_digit, 0) / 2, SLACK * parts.std())
            agreeing += any(abs(figure - of(parts)) <= slack for of in STATISTICS[kind])
    return 2 * agreeing > len(columns)


def _is_near_sum(figure: float, parts: np.ndarray) -> bool:
    """No case is twice the largest and near the sum, as a total is even if it is out of date."""
    return bool(abs(figure) > 2 * np.abs(parts).max() and abs(parts.sum() / figure - 1) < 0.25)


def find_totals(frame: pd.DataFrame) -> list[int]:
    """Positions of subtotals that are so labelled, and of a total in the first or last row."""
    numbers = frame.select_dtypes("number").to_numpy(dtype=float, na_value=np.nan)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    labelled = np.zeros(len(frame), dtype=bool)
    for _, column in frame.select_dtypes(exclude=["number", "datetime", "bool"]).items():
        labelled |= column.isin([v for v in column.unique() if TOTAL.fullmatch(str(v))]).to_numpy()
    totals, start = [], 0
    for row in np.flatnonzero(labelled).tolist():
        own, parts = numbers[row], numbers[start:row]
        # Over a few rows one column can add up by chance, as the row numbers 1, 2 and 3 do.
        most = 2 * np.isclose(own, np.nansum(parts, axis=0)).sum() > np.isfinite(own).sum()
        if _adds_up(own, parts).any() and (most or len(parts) >= FEWEST_ROWS or labelled.sum() > 1):
            totals.append(row)
        start = row + 1
    if 2 * len(totals) <= labelled.sum() > 2:  # a category such as "Total hip" adds up by chance
        totals = []
    rest = np.delete(np.arange(len(frame)), totals)
    for row in rest[[0, -1]].tolist() if len(rest) > FEWEST_ROWS else []:
        sums = _adds_up(numbers[row], numbers[rest[rest != row]])
        filled = int(frame.iloc[row].notna().sum())
        # One column can add up by chance; a row that holds nothing else, or two columns, cannot.
        if sums.sum() >= (1 if labelled[row] or filled == 1 < frame.shape[1] else 2):
            totals.append(row)
    return sorted(set(totals))


def _adds_up(row: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column, whether `row` is the sum of `others` and larger than any of them."""
    parts = np.nan_to_num(others)
    with np.errstate(over="ignore", invalid="ignore"):
        equal = np.isclose(row, parts.sum(axis=0), rtol=1e-9, atol=0)
    several = np.count_nonzero(parts, axis=0) >= min(len(parts), FEWEST_ROWS)
    return np.asarray(equal & several & (np.abs(row) > np.abs(parts).max(axis=0, initial=0)))

"""Find rows that add up other rows, and would pass for very large cases."""

import re

import numpy as np
import pandas as pd

TOTAL = re.compile(r"(?:^|.* )(?:sub-?)?total(?: .*|:)?", re.IGNORECASE)
FEWEST_ROWS = 5


def find_totals(frame: pd.DataFrame) -> list[int]:
    """Positions of subtotals that are so labelled, and of a total in the first or last row."""
    numbers = frame.select_dtypes("number").to_numpy(dtype=float, na_value=np.nan)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    labelled = np.zeros(len(frame), dtype=bool)
    for _, column in frame.select_dtypes(exclude=["number", "datetime", "bool"]).items():
        labelled |= column.isin([v for v in column.unique() if TOTAL.fullmatch(str(v))]).to_numpy()
    totals, start = [], 0
    for row in np.flatnonzero(labelled).tolist():
        if _adds_up(numbers[row], numbers[start:row]).any():
            totals.append(row)
        start = row + 1
    rest = np.setdiff1d(np.arange(len(frame)), totals)
    for row in rest[[0, -1]].tolist() if len(rest) > FEWEST_ROWS else []:
        sums = _adds_up(numbers[row], numbers[rest[rest != row]])
        filled = int(frame.iloc[row].notna().sum())
        # One column can add up by chance; a row that holds nothing else, or two columns, cannot.
        if sums.sum() >= (1 if labelled[row] or filled == 1 < frame.shape[1] else 2):
            totals.append(row)
    return sorted(totals)


def _adds_up(row: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column, whether `row` is the sum of `others` and larger than any of them."""
    parts = np.nan_to_num(others)
    with np.errstate(over="ignore", invalid="ignore"):
        equal = np.isclose(row, parts.sum(axis=0), rtol=1e-9, atol=0)
    several = np.count_nonzero(parts, axis=0) >= min(len(parts), FEWEST_ROWS)
    return np.asarray(equal & several & (np.abs(row) > np.abs(parts).max(axis=0, initial=0)))

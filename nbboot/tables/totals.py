"""Find rows that add up other rows, and would pass for very large cases."""

import re

import numpy as np
import pandas as pd

TOTAL = re.compile(r"(?:^|.* )(?:sub-?)?total(?: .*|:)?", re.IGNORECASE)
AVERAGES = ("average", "media")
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
    if 2 * len(totals) <= labelled.sum() > 2:  # a category such as "Total hip" adds up by chance
        totals = []
    rest = np.setdiff1d(np.arange(len(frame)), totals)
    for row in rest[[0, -1]].tolist() if len(rest) > FEWEST_ROWS else []:
        sums = _adds_up(numbers[row], numbers[rest[rest != row]])
        filled = int(frame.iloc[row].notna().sum())
        # One column can add up by chance; a row that holds nothing else, or two columns, cannot.
        if sums.sum() >= (1 if labelled[row] or filled == 1 < frame.shape[1] else 2):
            totals.append(row)
    if len(rest) > FEWEST_ROWS and _is_average(frame.iloc[rest], numbers[rest]):
        totals.append(int(rest[-1]))
    return sorted(set(totals))


def _is_average(frame: pd.DataFrame, numbers: np.ndarray) -> bool:
    """The word can be a rating, so the figures beside it must be the means, if rounded ones."""
    filled = ~np.isnan(numbers[-1])
    named = [name for name, cell in frame.iloc[-1].items() if str(cell).lower() in AVERAGES]
    if not filled.any() or not named or frame[named[0]].duplicated().iloc[-1]:
        return False
    others = pd.DataFrame(numbers[:-1, filled])
    return bool((abs(numbers[-1, filled] - others.mean()) <= 0.05 * others.std()).all())


def _adds_up(row: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column, whether `row` is the sum of `others` and larger than any of them."""
    parts = np.nan_to_num(others)
    with np.errstate(over="ignore", invalid="ignore"):
        equal = np.isclose(row, parts.sum(axis=0), rtol=1e-9, atol=0)
    several = np.count_nonzero(parts, axis=0) >= min(len(parts), FEWEST_ROWS)
    return np.asarray(equal & several & (np.abs(row) > np.abs(parts).max(axis=0, initial=0)))

"""What a column holds, and whether its numbers can be worked with."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.limits import LARGEST
from nbboot.errors import InputError


def holds_numbers(column: pd.Series) -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "decimal")
    known = column.dropna() if column.dtype == object else column  # skipna overlooks NaT
    return pd.api.types.infer_dtype(known, skipna=True) in kinds


def sorted_values(column: pd.Series) -> tuple[Any, ...]:
    """The distinct values as plain Python objects: numbers by size, anything else as text."""
    values = pd.Series(column.dropna().unique()).astype(object)
    return tuple(sorted(values.tolist(), key=None if holds_numbers(values) else str))


def check_one_target(columns: int) -> None:
    if columns > 1:
        raise InputError(
            f"y holds {columns} target columns, and nbboot predicts one. Run one at a time. If "
            "they are the 0/1 columns of one class, give a single column of labels instead."
        )
    if not columns:
        raise InputError("y has no column. Give one value a row.")


def check_finite(what: str, values: np.ndarray, rows: np.ndarray) -> None:
    bad = np.flatnonzero(~(np.abs(values) <= LARGEST))
    if not len(bad):
        return
    value, row = values[bad[0]], rows[bad[0]] + 1
    if np.isfinite(value):
        raise InputError(f"{what} is {value:g} in row {row}; the limit is {LARGEST:g}. Rescale it.")
    kind = "missing" if np.isnan(value) else f"infinite ({value})"
    raise InputError(f"{what} is {kind} in row {row}. Correct that value or remove the row.")

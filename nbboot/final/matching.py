"""A new table, coded as the validated one was."""

from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import check_finite, holds_numbers
from nbboot.data.layout import UNSEEN, CellError, Input, Layout, as_frame, as_pandas
from nbboot.errors import InputError, suggest
from nbboot.study.points import is_one_row

_TRUTHS = {"true": "1", "false": "0"}


def coded(layout: Layout, X: Any) -> tuple[np.ndarray, pd.Index]:
    """(row, input) and the table's index. Named columns go by name, and others by position."""
    table = as_pandas(X)
    if isinstance(table, pd.Series) and is_one_row(table, layout):
        table = pd.DataFrame([table])
    columns = _columns(layout, table)
    x = np.column_stack([_code(*pair) for pair in zip(layout.inputs, columns, strict=True)])
    has_index = isinstance(table, pd.DataFrame | pd.Series)
    return x, table.index if has_index else pd.RangeIndex(len(x))


def _columns(layout: Layout, table: Any) -> list[pd.Series]:
    if isinstance(table, pd.DataFrame) and layout.from_frame:
        return [as_frame(table[[name]]).iloc[:, 0] for name in column_names(layout, table.columns)]
    frame = as_frame(table)
    if isinstance(table, pd.DataFrame) and set(layout.names) <= set(frame.columns):
        frame = frame[layout.names]
    if frame.shape[1] != len(layout.inputs):
        raise InputError(
            f"X has {frame.shape[1]} columns and the model has {len(layout.inputs)} inputs "
            f"({', '.join(layout.names[:12])}). Give one row a case and one column an input."
        )
    return [column for _, column in frame.items()]


def column_names(layout: Layout, columns: Sequence[Hashable] | pd.Index) -> list[Hashable]:
    """What a table with these columns calls each input."""
    exact = {item.name for item in layout.inputs} & set(columns)
    spare = [name for name in dict.fromkeys(columns) if name not in exact]
    found, missing = [], []
    for item in layout.inputs:
        try:
            found.append(item.name if item.name in exact else find_column("X", item.name, spare))
        except InputError:
            missing.append(item.name)
    if missing:
        hint = suggest(missing[0], spare)
        raise InputError(
            f"The table has no column {', '.join(map(repr, missing))}, which the model needs. "
            f"{hint if hint.startswith('Did') else ''} Add or rename it.".replace("  ", " ")
        )
    return found


def _code(item: Input, column: pd.Series) -> np.ndarray:
    if item.categories is not None:
        return category_codes(item.categories, column)
    if not (item.is_blank or column.isna().all()):
        if item.is_date and holds_numbers(column):
            raise InputError(f"Input {item.name!r} holds numbers, but it held dates. Give dates.")
        if column.dtype.kind == "M" and not item.is_date:
            raise InputError(f"Input {item.name!r} holds dates, but it held numbers. Give numbers.")
    values = item.encode(column)
    known = np.flatnonzero(~np.isnan(values))
    check_finite(f"Input {item.name!r}", values[known], known)
    return values


def category_codes(categories: Sequence[Any], column: pd.Series) -> np.ndarray:
    """Each cell's position among `categories`; `UNSEEN` for a new one, and NaN for an empty one.

    A file keeps no types, so 1, 1.0 and "1" are one category, unless the model tells them apart.
    """
    try:
        cells, values = pd.factorize(column)
    except TypeError as error:
        raise CellError(f"Column {column.name!r} must hold one label a cell ({error}).") from error
    exact = {category: place for place, category in enumerate(categories)}
    spellings = list(map(_spelling, categories))
    shared = Counter(spellings)
    alike = {spelt: place for place, spelt in enumerate(spellings) if shared[spelt] == 1}
    places = [exact.get(value, alike.get(_spelling(value), UNSEEN)) for value in values.tolist()]
    return np.asarray(np.array([*places, np.nan], dtype=float)[cells])


def _spelling(value: Any) -> Hashable:
    text = str(value).strip()
    try:
        number = Decimal(_TRUTHS.get(text.casefold(), text))
    except InvalidOperation:
        return text
    return number if number.is_finite() else text

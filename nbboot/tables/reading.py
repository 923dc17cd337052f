"""The record of how a file spelt its columns, which a result stores for every later table."""

from typing import Any, Self, TypedDict

import pandas as pd


class Spelling(TypedDict, total=False):
    """One column's part of the record. What does not apply is left out."""

    kind: str  # "number", "date", "duration" or "label"
    unit: str
    fractions: bool  # a workbook held 0.3 for what was read as 30%
    decimal: str
    date_order: str
    date_form: str  # the mark between a date's parts and the digits of its year, as in "/4"
    shown: bool  # its own cells prove the mark or the order
    assumed: bool  # some cell needs one, and it came from elsewhere in the file
    codes: list[float]  # taken for missing, by their look or by their label
    missing: list[list[Any]]  # the ranges that the file declares missing
    labels: list[list[Any]]  # each code with its value label


class Reading(dict[str, Any]):
    """JSON: the file's `decimal`, `date_order` and `keep_codes`, and a `Spelling` for `columns`.

    `written` is no part of it and is never stored. It leads from the values of each column whose
    spelling was assumed back to the cells, so that a model can read those in its own way.
    """

    written: dict[str, pd.Series]

    def __deepcopy__(self, memo: Any) -> Self:
        """pandas copies a table's `attrs` for every column that is taken from it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain dict, so that a pickled table opens where nbboot is not installed."""
        return dict, (dict(self),)

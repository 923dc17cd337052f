"""The option `by`: which group each row of the table is reported under."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from nbboot.checks.columns import sorted_values
from nbboot.data.layout import as_frame
from nbboot.data.prepare import side_column
from nbboot.errors import InputError

EMPTY_CELLS = "(empty)"


@dataclass(frozen=True, eq=False)
class Subgroups:
    """`codes` holds a place among `names` for each row of the user's table."""

    column: str
    names: list[str]
    codes: np.ndarray

    @classmethod
    def read(cls, X: Any, by: Any) -> Self | None:
        if by is None:
            return None
        cells = side_column("by", by, as_frame(X))
        try:
            values = sorted_values(cells)
        except TypeError as error:
            raise InputError(f"by must hold one label a row ({error}).") from error
        places = pd.Index(values, dtype=object).get_indexer(cells.astype(object))
        # Two values that read alike, as 1 and "1" do, are one group to a reader.
        merged, names = pd.factorize(np.array([*map(_written, values), EMPTY_CELLS], dtype=object))
        column = "group" if cells.name == "by" and not isinstance(by, str) else str(cells.name)
        return cls(column, names.tolist(), merged[places])


def _written(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip() or EMPTY_CELLS

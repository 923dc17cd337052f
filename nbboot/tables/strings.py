"""Read a DataFrame's column of text as the same cells would be read in a file."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.columns import holds_numbers
from nbboot.errors import InputError
from nbboot.tables.convert import Converter
from nbboot.tables.grid import Column, as_cell


def read_text(cells: pd.Series) -> tuple[pd.Series, dict[str, Any]] | None:
    """Its dates, durations or measurements with their `Spelling`; None where there is any doubt."""
    name = str(cells.name)
    column = Column.of(name, list(map(as_cell, cells)), np.arange(1, len(cells) + 1), "row")
    converter = Converter([column], None, None, None, {name}, set())
    try:
        frame = converter.frame()
    except InputError:
        return None
    values, spelling = frame[name], converter.reading(frame)["columns"][name]
    # Someone who keeps whole numbers as text means codes, and 20,22 may be a list.
    is_measured = spelling.get("unit") or spelling.get("decimal") == "."
    if values.dtype.kind in "mM" or (holds_numbers(values) and is_measured):
        return values.rename(cells.name), spelling
    return None

"""One column's cells, held as its distinct values so that each is read once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nbboot.errors import InputError
from nbboot.tables.grid import PADDING, Cell, quoted
from nbboot.tables.spellings import LONGEST_GAP, is_missing


@dataclass
class Column:
    """Row `i` holds `values[codes[i]]`, and stands on the file's line `lines[i]`."""

    name: str
    values: list[Cell]
    codes: np.ndarray
    missing: np.ndarray
    lines: np.ndarray
    unit: str

    @classmethod
    def of(cls, name: str, cells: Sequence[Cell], lines: np.ndarray, unit: str) -> "Column":
        trimmed = [cell.strip(PADDING) if isinstance(cell, str) else cell for cell in cells]
        codes, distinct = pd.factorize(np.array(trimmed, dtype=object), use_na_sentinel=False)
        values = distinct.tolist()
        missing = [isinstance(v, str) and len(v) <= LONGEST_GAP and is_missing(v) for v in values]
        return cls(name, values, codes, np.array(missing), lines, unit)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes)

    def first(self, chosen: np.ndarray) -> str:
        """The first of the `chosen` values with its place: 'abc' on line 7."""
        row = int(np.argmax(chosen[self.codes]))
        place = "on line" if self.unit == "line" else "in row"
        return f"{quoted(self.values[self.codes[row]])} {place} {self.lines[row]}"

    def first_of_all(self, chosen: np.ndarray) -> str:
        """As `first`, with a count of the rest: 'abc' on line 7 (and 2 more)."""
        others = int(self.counts[chosen].sum()) - 1
        return self.first(chosen) + (f" (and {others:,} more)" if others else "")

    def refuse_strays(self, stray: np.ndarray, kind: str) -> None:
        if stray.any():
            raise InputError(
                f"Column {self.name!r} holds {kind}, but has {self.first_of_all(stray)}. "
                "Correct or empty that cell, or leave the column out."
            )

    def spread(self, values: np.ndarray | pd.Index) -> pd.Series:
        """A value for each row, from one for each distinct cell."""
        return pd.Series(values[self.codes], name=self.name)

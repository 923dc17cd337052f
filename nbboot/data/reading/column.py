"""One column's cells, held as its distinct values so that each is read once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nbboot.data.reading.grid import Cell, quoted, trim
from nbboot.data.reading.spellings import is_missing
from nbboot.errors import InputError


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
        positions: dict[Cell, int] = {}
        codes = [positions.setdefault(cell, len(positions)) for cell in map(trim, cells)]
        missing = [isinstance(value, str) and is_missing(value) for value in positions]
        return cls(name, list(positions), np.array(codes), np.array(missing), lines, unit)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes)

    def first(self, chosen: np.ndarray) -> str:
        """The first of the `chosen` values with its place: 'abc' on line 7."""
        row = int(np.argmax(chosen[self.codes]))
        place = "on line" if self.unit == "line" else "in row"
        return f"{quoted(self.values[self.codes[row]])} {place} {self.lines[row]}"

    def refuse_strays(self, stray: np.ndarray, kind: str) -> None:
        if not stray.any():
            return
        others = int(self.counts[stray].sum()) - 1
        more = f" (and {others:,} more)" if others else ""
        raise InputError(
            f"Column {self.name!r} holds {kind}, but has {self.first(stray)}{more}. "
            "Correct or empty that cell, or leave the column out."
        )

    def spread(self, values: np.ndarray | pd.Index) -> pd.Series:
        """A value for each row, from one for each distinct cell."""
        return pd.Series(values[self.codes], name=self.name)

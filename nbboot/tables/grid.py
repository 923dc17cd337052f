"""A file's cells, by row and by column, before anything is known about their meaning."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, count
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.errors import InputError
from nbboot.tables.reading import Spelling
from nbboot.tables.spellings import LONGEST_GAP, is_missing

Cell = str | float  # a float comes from a file with types, and needs no reading
C = TypeVar("C", bound=Cell)
EXACT = 2**53

PADDING = " \t\r\n\0\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"
SPARE_ROWS = 200  # titles and footers do not count against the limit on rows


class Percent(float):
    """The 30 of a workbook's cell that holds 0.3 and shows 30%."""


@dataclass
class Grid:
    """The rows that are not blank, and the line that each starts on.

    `separator` is empty for a text file of one column, and None for any other kind of file.
    `declared` and `categories` hold what the file says of a column, beside its cells.
    """

    rows: list[list[Cell]]
    lines: list[int]
    separator: str | None
    notes: list[str] = field(default_factory=list)
    declared: dict[str, Spelling] = field(default_factory=dict)
    categories: dict[str, pd.CategoricalDtype] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        return "row" if self.separator is None else "line"

    def place(self, index: int) -> str:
        return f"{self.unit} {self.lines[index]}"

    def places(self, indices: Sequence[int]) -> dict[str, Any]:
        """For a note on these rows."""
        first = [self.lines[index] for index in indices[:5]]
        return {"unit": self.unit, "first": first, "count": len(indices)}

    def columns(self, rows: Sequence[int], width: int) -> list[list[Cell]]:
        """The cells of these rows in at least `width` columns, with "" where a row is short."""
        chosen = list(map(self.rows.__getitem__, rows))
        widths = set(map(len, chosen))
        width = max({width, *widths})
        if widths != {width}:
            chosen = [row + [""] * (width - len(row)) for row in chosen]
        cells = list(chain.from_iterable(chosen))
        return [cells[place::width] for place in range(width)]

    def after_gap(self, index: int) -> bool:
        return index > 0 and self.lines[index] > self.lines[index - 1] + 1


@dataclass
class Column:
    """Each distinct cell is read once: row `i` holds `values[codes[i]]`, on line `lines[i]`."""

    name: str
    values: list[Cell]
    codes: np.ndarray
    missing: np.ndarray
    lines: np.ndarray
    unit: str
    numerals: Any = field(default=None, init=False, repr=False)  # what `Numerals` has found

    @classmethod
    def of(cls, name: str, cells: Sequence[Cell], lines: np.ndarray, unit: str) -> "Column":
        codes, written = numbered(cells)
        values = [cell.strip(PADDING) if isinstance(cell, str) else cell for cell in written]
        if values != written:  # some may now be the same
            trimmed = cls.of(name, values, lines, unit)
            return replace(trimmed, codes=trimmed.codes[codes])
        missing = [isinstance(v, str) and len(v) <= LONGEST_GAP and is_missing(v) for v in values]
        return cls(name, values, codes, np.array(missing, dtype=bool), lines, unit)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes)

    @cached_property
    def has_percents(self) -> bool:
        return Percent in set(map(type, self.values))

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

    def spread_cells(self, cells: Sequence[Cell]) -> pd.Series:
        """As `spread`, but pandas does not convert them to its own kind of text."""
        return pd.Series(np.array(cells, dtype=object)[self.codes], name=self.name, dtype=object)


def numbered(cells: Sequence[C]) -> tuple[np.ndarray, list[C]]:
    """As `pandas.factorize`, which is slower on text, and ends it at a null character."""
    places: dict[C, int] = defaultdict(count().__next__)
    return np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)), list(places)


def trim(cell: Cell) -> Cell:
    return cell.strip(PADDING) if isinstance(cell, str) else cell


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell.strip(PADDING)
    return repr(cell).removesuffix(".0") + "%" * isinstance(cell, Percent)


def as_cell(value: Any) -> Cell:
    """A typed value as a cell: a float, or else text that is read back as that value."""
    if isinstance(value, str | Percent):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        sign = "-" * (value.total_seconds() < 0)
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, bool) or (isinstance(value, int) and abs(value) >= EXACT):
        return str(value)
    return float(value) if isinstance(value, Real | Decimal) else str(value)


def quoted(cell: Cell) -> str:
    text = as_text(cell)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def option(name: str, value: str | int) -> str:
    """An option as both Python and the command line spell it."""
    shown = f'"{value}"' if isinstance(value, str) else value
    return f"{name}={shown} (--{name.replace('_', '-')} {value})"


def check_size(rows: int, columns: int, spare: int = SPARE_ROWS) -> None:
    if rows > limits.MAX_ROWS + spare:
        raise InputError(
            f"The table has over {limits.MAX_ROWS:,} rows, which is the limit. Give a sample."
        )
    if columns > limits.MAX_COLUMNS + spare:
        raise InputError(
            f"The table has {columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. "
            "Remove those that are not needed."
        )

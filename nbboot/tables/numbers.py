"""Read a column of numbers, under the decimal mark that it or the rest of the file reveals."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nbboot.errors import InputError
from nbboot.tables.column import Column
from nbboot.tables.grid import Cell, option
from nbboot.tables.spellings import NUMBER, undress

MARKS = {".": "point", ",": "comma"}
EXACT = 2**53
FEW_LEVELS = 10
MISSING_CODES = (-99, -999, -9999, -99999, -99.9, -999.9)

GAPS = dict.fromkeys(" '\N{RIGHT SINGLE QUOTATION MARK}\xa0\u2009\u202f", "")
SIGNS = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "∞": "inf"}
TO_PYTHON = {".": GAPS | SIGNS | {",": ""}, ",": GAPS | SIGNS | {".": "", ",": "."}}


@dataclass
class Numbers:
    """For each of a column's values: the number without its unit, and the form of its spelling.

    A form is a group of `NUMBER`, or "" for what is not a number.
    """

    column: Column
    bare: list[Cell]
    forms: np.ndarray
    units: dict[int, str]

    @classmethod
    def find(cls, column: Column) -> "Numbers":
        bare, units = list(column.values), {}
        forms = list(map(_form, bare))
        for place in [place for place, form in enumerate(forms) if not form]:
            if parts := undress(str(bare[place])):
                bare[place], units[place] = parts
                forms[place] = _form(bare[place])
        return cls(column, bare, np.array(forms, dtype="U6"), units)

    @property
    def words(self) -> np.ndarray:
        return np.asarray((self.forms == "") & ~self.column.missing)

    @property
    def prevail(self) -> bool:
        """Whether this is a column of numbers, if need be one with mistakes in it."""
        counts = self.column.counts
        numbers, words = counts[self.forms != ""], counts[self.words]
        if not len(words):
            return bool(len(numbers))
        if words.sum() >= max(0.1 * counts.sum(), 2):
            if len(numbers) <= FEW_LEVELS and words.min() > 1 and not self.marks:
                return False  # a scale such as 1, 2, 3, "4 or more"
            if len(words) > FEW_LEVELS and words.sum() >= 0.2 * counts.sum() and not self.marks:
                return False  # codes, of which some have letters
        return bool(numbers.sum() >= words.sum() or len(numbers) > max(2 * len(words), 5))

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot be read without."""
        return {mark for mark, form in MARKS.items() if (self.forms == form).any()}

    def read(self, mark: str, notes: list[str]) -> pd.Series:
        column = self.column
        column.refuse_strays(self.words, "numbers")
        self._check_units(notes)
        spelled = list(self.bare)
        for place in np.flatnonzero(column.missing):
            spelled[place] = "nan"
        text = "".join([cell for cell in spelled if isinstance(cell, str)])
        for old, new in TO_PYTHON[mark].items():
            if old in text:
                spelled = [c.replace(old, new) if isinstance(c, str) else c for c in spelled]
        values = np.array(list(map(float, spelled)))  # float() rounds correctly; pandas does not
        present = values[~column.missing]
        if present.min() in MISSING_CODES and (present < 0).sum() == 1 < len(present):
            notes.append(
                f"The one negative value in {column.name!r} is often a code for missing. It was "
                "read as a number; if it is such a code, empty those cells."
            )
        if not np.isfinite(present).all() or (present != np.rint(present)).any():
            return column.spread(values)
        if np.abs(present).max() < EXACT:
            return column.spread(values if column.missing.any() else values.astype(np.int64))
        return column.spread(_long_integers(spelled, values))

    def settle_mark(self, given: str | None, usual: str | None) -> str:
        """The column's decimal mark: the one `given`, its own, or the `usual` one in the file."""
        column, marks = self.column, self.marks
        rows = {mark: column.counts[self.forms == form].sum() for mark, form in MARKS.items()}
        mark = given or (max(marks, key=lambda mark: (rows[mark], mark)) if marks else usual)
        if mark is None and (self.forms == "either").any():
            raise InputError(
                f"Column {column.name!r} has {column.first(self.forms == 'either')}, and the file "
                "does not show whether that mark sets off decimals or thousands. Say which is the "
                f"decimal mark: {option('decimal', ',')} or {option('decimal', '.')}."
            )
        for other in marks - {mark}:
            remedy = f"pass {option('decimal', other)}" if given else "leave the column out"
            raise InputError(
                f"Column {column.name!r} is read with a decimal {MARKS[mark or '.']}, but has "
                f"{column.first(self.forms == MARKS[other])}. Correct that cell, or {remedy}."
            )
        return mark or "."

    def _check_units(self, notes: list[str]) -> None:
        if not any(self.units.values()):
            return
        column, counts = self.column, self.column.counts
        units = np.array([self.units.get(place, "") for place in range(len(self.bare))])
        units = np.array([unit.removesuffix("s") if len(unit) > 3 else unit for unit in units])
        tally: Counter[str] = Counter()
        for unit, count in zip(units[~column.missing], counts[~column.missing], strict=True):
            tally[unit] += count
        usual = tally.most_common(1)[0][0]
        kind = f"numbers in {usual}" if usual else "numbers"
        column.refuse_strays((units != usual) & ~column.missing, kind)
        notes.append(f"The unit beside each number in {column.name!r} was left out.")


def _form(cell: Cell) -> str:
    if isinstance(cell, float):
        return "plain"
    match = NUMBER.fullmatch(cell)
    return (match.lastgroup or "") if match else ""


def _long_integers(spelled: list[Cell], values: np.ndarray) -> np.ndarray | pd.Index:
    """Whole numbers past a float's 15 digits, such as identifiers, keep every digit."""
    if not all(isinstance(s, str) and (s == "nan" or s.lstrip("+-").isdecimal()) for s in spelled):
        return values
    exact = [None if text == "nan" else int(text) for text in spelled]
    if np.nanmax(np.abs(values)) >= 2**63:
        return np.array(exact, dtype=object)
    return pd.Index(exact, dtype="Int64" if None in exact else "int64")

"""Read a column of numbers, under the decimal mark that it or the rest of the file reveals."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from nbboot.errors import InputError
from nbboot.tables.grid import EXACT, Cell, Column, Percent, as_text, numbered, option
from nbboot.tables.spellings import (
    DETECTION_LIMIT,
    NUMBER,
    merge_as_numbers,
    shapes,
    undress,
    unit_key,
)
from nbboot.words.notes import note

MARKS = {".": "point", ",": "comma"}
FEW_LEVELS = 10
FEW_BANDS = 4

GAPS = dict.fromkeys(" '\N{RIGHT SINGLE QUOTATION MARK}\xa0\u2009\u202f", "")
SIGNS = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "∞": "inf"}
TO_PYTHON = {".": GAPS | SIGNS | {",": ""}, ",": GAPS | SIGNS | {".": "", ",": "."}}
# Within a cell that may also hold a unit, the characters that `TO_PYTHON` is about.
_MARK = re.compile(rf"(?<=\d)[.{''.join(GAPS)}](?=\d)|,(?=\d)|[{''.join(SIGNS)}]")


@dataclass
class Numerals:
    """For each of a column's values: the number without its unit, and the form of its spelling.

    A form is a group of `NUMBER`, or "" for what is not a number.
    """

    column: Column
    bare: list[Cell]
    forms: np.ndarray
    units: dict[int, str]
    _read_as: dict[str, np.ndarray | pd.Index]

    @classmethod
    def find(cls, column: Column) -> "Numerals":
        if column.numerals is None:
            bare = list(column.values)
            forms, units = _forms(bare), {}
            if column.has_percents:
                units = {place: "%" for place, cell in enumerate(bare) if isinstance(cell, Percent)}
            for place in np.flatnonzero(forms == "").tolist():
                if parts := undress(str(bare[place])):
                    bare[place], units[place] = parts
                    forms[place] = _form(parts[0])
            column.numerals = bare, forms, units, {}
        return cls(column, *column.numerals)

    @property
    def words(self) -> np.ndarray:
        return np.asarray((self.forms == "") & ~self.column.missing)

    @property
    def limits(self) -> np.ndarray:
        """Which values only bound a measurement, as `<0.5` and `below LOD` do."""
        found = self.words
        found[found] = [
            bool(DETECTION_LIMIT.fullmatch(str(self.bare[p]))) for p in found.nonzero()[0]
        ]
        return found

    @property
    def may_be_codes(self) -> bool:
        """Whether some cell makes better sense as a name: `12a`, or `1.10` beside `1.1`."""
        if self.limits.any():
            return False
        odd = self.words.any() or 0 < len(self.units) < np.count_nonzero(self.forms) / 2
        numbered = not self.marks and np.count_nonzero(self.forms) > 2  # not a mistyped 0 or 1
        return bool(odd and numbered) or merge_as_numbers(
            [c for c in self.bare if isinstance(c, str)]
        )

    @property
    def prevail(self) -> bool:
        """Whether this is a column of numbers, if need be one with mistakes in it."""
        counts = self.column.counts
        numbers, words = counts[self.forms != ""], counts[self.words]
        if not len(words):
            return bool(len(numbers))
        # A scale may end in ">5", but it seldom starts with "<5" and goes on in single numbers.
        floored = len(numbers) > FEW_BANDS and all(
            str(self.bare[place]).startswith(("<", "≤")) for place in self.words.nonzero()[0]
        )
        if (self.marks or floored) and (self.limits == self.words).all():
            return True  # measurements, even if most are below the limit
        if words.sum() >= max(0.1 * counts.sum(), 2):
            if len(numbers) <= FEW_LEVELS and words.min() > 1 and not self.marks:
                return False  # a scale such as 1, 2, 3, "4 or more"
            if len(words) > FEW_LEVELS and words.sum() >= 0.2 * counts.sum() and not self.marks:
                return False  # codes, of which some have letters
        return bool(numbers.sum() >= words.sum() or len(numbers) > max(2 * len(words), 5))

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot be read without."""
        return {mark for mark, form in MARKS.items() if (self.forms == form).any()}

    @cached_property
    def doubtful(self) -> str:
        """The text of all cells such as 1.234, which either mark can explain."""
        return "".join(str(self.bare[place]) for place in (self.forms == "either").nonzero()[0])

    @property
    def is_padded(self) -> bool:
        """Whether these are codes with leading zeros, such as 07035."""
        if self.marks or not any(isinstance(c, str) and c[:1] == "0" != c for c in self.bare):
            return False
        cells = list(map(as_text, np.array(self.column.values, object)[~self.column.missing]))
        return all(map(str.isdecimal, cells)) and not merge_as_numbers(cells)

    @property
    def unit(self) -> str:
        """The unit beside most of the numbers, or ""."""
        tally: Counter[str] = Counter()
        counts = self.column.counts
        for place in np.flatnonzero(~self.column.missing).tolist() if self.units else ():
            tally[self.units.get(place, "")] += counts[place]
        return max(tally, key=tally.__getitem__, default="")

    def doubtful_as(self, mark: str) -> np.ndarray:
        """The numbers that cells such as 1.234 are, if `mark` is the decimal mark."""
        cells = compress(self.bare, (self.forms == "either").tolist())
        table = str.maketrans(TO_PYTHON[mark])
        return np.array([float(str(cell).translate(table)) for cell in cells])

    def plain(self, mark: str) -> list[str]:
        """Each value as Python spells numbers, or "nan". `mark` settles only cells in doubt."""
        return [
            _with_point(str(cell), _mark_of(form, mark)) if form else "nan"
            for cell, form in zip(self.bare, self.forms, strict=True)
        ]

    def with_points(self, mark: str) -> list[str]:
        """Each value as it is written, but with a decimal point and without thousands marks."""
        texts = [cell if isinstance(cell, str) else as_text(cell) for cell in self.column.values]
        joined = "".join(texts)
        if mark == "." and "," not in self.marks and not any(c in joined for c in TO_PYTHON[mark]):
            return texts
        forms = np.where(self.limits, "either", self.forms)
        return [
            _with_point(text, _mark_of(form, mark)) if form else text
            for text, form in zip(texts, forms, strict=True)
        ]

    def refuse_words(self) -> None:
        column = self.column
        if self.limits.any():
            raise InputError(
                f"Column {column.name!r} has {column.first_of_all(self.limits)}, which is a "
                "detection limit: the true value lies somewhere beyond it. Taking such cells as "
                "missing would bias the result. Either write a number in each (the limit, or half "
                "of a lower limit) and add a column that marks those rows; or recode the whole "
                "column as labels, such as low and high; or leave the column out."
            )
        column.refuse_strays(self.words, "numbers")

    def read(self, mark: str, notes: list[str]) -> pd.Series:
        """The numbers of a column that has passed `refuse_words`."""
        column = self.column
        self._check_units(notes)
        if any(str(column.values[p]).lower() == "n.d." for p in column.missing.nonzero()[0]):
            notes.append(note("not_detected", column=column.name))
        if mark not in self._read_as:
            self._read_as[mark] = self._numbers(mark)
        return column.spread(self._read_as[mark])

    def _numbers(self, mark: str) -> np.ndarray | pd.Index:
        column = self.column
        spelled = list(self.bare)
        for place in np.flatnonzero(column.missing):
            spelled[place] = "nan"
        text = "".join([cell for cell in spelled if isinstance(cell, str)])
        for old, new in TO_PYTHON[mark].items():
            if old in text:
                spelled = [c.replace(old, new) if isinstance(c, str) else c for c in spelled]
        values = np.array(list(map(float, spelled)))  # float() rounds correctly; pandas does not
        present = values[~column.missing]
        if not np.isfinite(present).all() or (present != np.rint(present)).any():
            return values
        if np.abs(present).max() < EXACT:
            return values if column.missing.any() else values.astype(np.int64)
        return _long_integers(spelled, values)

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
        column, usual = self.column, self.unit
        keys = {unit: unit_key(unit) for unit in {"", *self.units.values()}}
        units = np.array([keys[self.units.get(place, "")] for place in range(len(self.bare))])
        kind = f"numbers in {usual}" if usual else "numbers"
        column.refuse_strays((units != unit_key(usual)) & ~column.missing, kind)
        notes.append(note("unit", column=column.name))


def shifted(value: float, places: int) -> float:
    """Times a power of ten, as if the decimal point were moved: 0.07 gives exactly 7."""
    return float(Decimal(repr(value)).scaleb(places))


def _mark_of(form: str, doubtful: str) -> str:
    return {"either": doubtful, "comma": ","}.get(form, ".")


def _with_point(text: str, mark: str) -> str:
    return _MARK.sub(lambda found: TO_PYTHON[mark].get(found[0], found[0]), text)


def _forms(cells: list[Cell]) -> np.ndarray:
    codes, distinct = numbered(shapes([cell if isinstance(cell, str) else "1" for cell in cells]))
    return np.array(list(map(_form, distinct)), dtype="U6").take(codes)


def _form(cell: str) -> str:
    match = NUMBER.fullmatch(cell)
    return (match.lastgroup or "") if match else ""


def _long_integers(spelled: list[Cell], values: np.ndarray) -> np.ndarray | pd.Index:
    """Whole numbers past a float's 15 digits, such as identifiers, keep every digit."""
    texts = [as_text(cell) for cell in spelled]
    if not all(text == "nan" or text.lstrip("+-").isdecimal() for text in texts):
        return values
    exact = [None if text == "nan" else int(text) for text in texts]
    if np.nanmax(np.abs(values)) >= 2**63:
        return np.array(exact, dtype=object)
    return pd.Index(exact, dtype="Int64" if None in exact else "int64")

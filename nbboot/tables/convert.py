"""Decide what each column holds, and read them all under the file's conventions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nbboot.checks.columns import names_things
from nbboot.errors import InputError
from nbboot.tables.dates import Dates
from nbboot.tables.grid import Column, as_text
from nbboot.tables.labels import read_labels
from nbboot.tables.numbers import Numerals
from nbboot.words.notes import note


@dataclass
class Converter:
    """One file has one decimal mark and one order of dates, so each column informs the others.

    The fields after `separator` are what the user settled, with names as the table spells them.
    """

    columns: list[Column]
    separator: str | None
    decimal: str | None
    date_order: str | None
    used: set[str]
    text: set[str]
    time: str | None = None

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self.found = {column.name: self._classify(column) for column in self.columns}
        numbers = [found for found in self.found.values() if isinstance(found, Numerals)]
        dates = [found for found in self.found.values() if isinstance(found, Dates)]
        self.marks = {mark for found in numbers if not found.words.any() for mark in found.marks}
        self.order = _only(order for found in dates for order in found.orders)
        self.gaps = {
            as_text(found.column.values[place])
            for found in numbers
            for place in found.column.missing.nonzero()[0]
        }

    def frame(self) -> pd.DataFrame:
        converted = {}
        for column in self.columns:
            notes: list[str] = []
            try:
                converted[column.name] = self._read(column, notes)
            except InputError:
                if column.name in self.used:
                    raise
                converted[column.name] = read_labels(column, self.gaps, notes)
            if column.name in self.used:
                self.notes += [new for new in notes if new not in self.notes]
        return pd.DataFrame(converted)

    def with_points(self) -> dict[str, pd.Series]:
        """The columns of numbers as text with a decimal point, and a note on each left in doubt.

        Apart from those in use, they are given only for a table with decimal commas. In any other,
        a cell such as 1,3 or 192.168.100.101 is no number.
        """
        numbers = {name: found for name, found in self.found.items() if isinstance(found, Numerals)}
        used = self.used & set(numbers)
        shown = _only(mark for name in used for mark in numbers[name].marks)
        shown = shown or ("." if self.separator == "," else None)
        rewritten = {}
        for name, found in numbers.items():
            column, mark = found.column, _only(found.marks) or self._usual_mark(found)
            mark = self.decimal or (mark if name in used else shown or mark)
            wordy = 2 * column.counts[found.words & ~found.limits].sum() >= len(column.codes)
            is_marked = bool(found.doubtful or "," in found.marks) and not names_things(name)
            if wordy or not (name in used or is_marked):
                continue
            if mark is None and found.doubtful:
                self.notes.append(note("copied_as_written", column=name))
            elif name in used or mark == ",":
                rewritten[name] = column.spread(np.array(found.with_points(mark or "."), object))
        return rewritten

    def _classify(self, column: Column) -> Numerals | Dates | None:
        if column.name in self.text:
            return None
        numbers = Numerals.find(column)
        if not numbers.prevail:
            return Dates.find(column)
        if column.name == self.time:  # where 03.2024 is a month
            dates = Dates.find(column)
            if dates and all(
                bool(p) != gap for p, gap in zip(dates.parts, column.missing, strict=True)
            ):
                return dates
        elif names_things(column.name) and numbers.may_be_codes:
            return None
        return numbers

    def _read(self, column: Column, notes: list[str]) -> pd.Series:
        found = self.found[column.name]
        if isinstance(found, Numerals):
            return found.read(self._mark(found, notes), notes)
        if isinstance(found, Dates):
            return found.read(self.date_order, self.order, notes)
        if column.name in self.text:
            return read_labels(column, self.gaps, notes)
        numbers = Numerals.find(column)
        if column.name == self.time:
            raise InputError(
                f"time={column.name!r} has {column.first(numbers.words)}, which has no sure place "
                "in time. Give numbers, or dates such as 2024-03-31."
            )
        if numbers.prevail:
            notes.append(note("names_things", column=column.name))
        elif 2 * column.counts[numbers.forms != ""].sum() >= len(column.codes):
            notes.append(note("mixed", column=column.name))
        return read_labels(column, self.gaps, notes)

    def _usual_mark(self, numbers: Numerals) -> str | None:
        usual = _only(self.marks)
        # Where commas part the cells, 1.234 is what the plainest of files holds.
        plainest = self.separator in (",", "") and "," not in numbers.doubtful
        return "." if usual is None and plainest else usual

    def _mark(self, numbers: Numerals, notes: list[str]) -> str:
        numbers.refuse_words()
        doubtful = numbers.doubtful
        mark = numbers.settle_mark(self.decimal, self._usual_mark(numbers))
        if self.decimal is None:
            if mark == "," and (doubtful or numbers.marks):
                notes.append(note("decimal_comma"))
            elif "," in doubtful:
                notes.append(note("thousands_comma"))
            elif doubtful and not self.marks:
                notes.append(note("decimal_point"))
        return mark


def _only(found: Iterable[str]) -> str | None:
    distinct = set(found)
    return distinct.pop() if len(distinct) == 1 else None

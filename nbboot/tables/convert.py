"""Decide what each column holds, and read them all under the file's conventions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.columns import holds_numbers, names_things
from nbboot.errors import InputError
from nbboot.tables.dates import Dates
from nbboot.tables.grid import Column, as_text
from nbboot.tables.labels import read_labels
from nbboot.tables.numbers import Numerals
from nbboot.tables.reading import Reading
from nbboot.words.notes import note


@dataclass
class Converter:
    """One file has one decimal mark and one order of dates, so each column informs the others.

    The fields after `separator` are what the user settled, with names as the table spells them.
    `categories` are those that the file declares.
    """

    columns: list[Column]
    separator: str | None
    decimal: str | None
    date_order: str | None
    used: set[str]
    text: set[str]
    time: str | None = None
    categories: dict[str, pd.CategoricalDtype] = field(default_factory=dict)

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

    def reading(self, frame: pd.DataFrame) -> Reading:
        """How the columns of `frame`, as it was just read, were spelt."""
        decimal, order = self.decimal or _only(self.marks), self.date_order or self.order
        reading = Reading(decimal=decimal, date_order=order, columns={})
        reading.written = {}
        for column in self.columns:
            found, values = self.found[column.name], frame[column.name]
            spelling: dict[str, Any] = {"kind": "label"}
            if isinstance(found, Numerals) and holds_numbers(values):
                spelling = {
                    "kind": "number",
                    "unit": found.unit,
                    "fractions": column.has_percents,
                    "decimal": self.decimal or _only(found.marks) or self._usual_mark(found),
                    "shown": bool(found.marks),
                    "assumed": bool(found.doubtful) and not (self.decimal or found.marks),
                }
            elif isinstance(found, Dates) and values.dtype.kind == "M":
                spelling = {
                    "kind": "date",
                    "date_order": self.date_order or found.order(self.order),
                    "date_form": found.form,
                    "shown": bool(found.orders),
                    "assumed": bool(found.doubtful.any()) and not self.date_order,
                }
            elif values.dtype.kind == "m":
                spelling = {"kind": "duration"}
            if spelling.get("assumed"):
                rows = np.unique(column.codes, return_index=True)[1]
                cells = pd.Series(column.values, values.iloc[rows], dtype=object)
                reading.written[column.name] = cells[cells.index.notna()]
            reading["columns"][column.name] = {key: one for key, one in spelling.items() if one}
        return reading

    def with_points(self, settled: dict[str, str]) -> dict[str, pd.Series]:
        """The columns of numbers as text with a decimal point, and a note on each left in doubt.

        Apart from those in use, they are given only for a table with decimal commas. In any other,
        a cell such as 1,3 or 192.168.100.101 is no number. `settled` has the first table's marks.
        """
        numbers = {name: found for name, found in self.found.items() if isinstance(found, Numerals)}
        used = self.used & set(numbers)
        proven = _only(mark for name in used for mark in numbers[name].marks)
        shown = proven or ("." if self.separator == "," else None)
        rewritten = {}
        for name, found in numbers.items():
            column, own = found.column, _only(found.marks) or settled.get(name)
            mark = own or (proven if name in used else None) or self._usual_mark(found)
            mark = self.decimal or (mark if name in used or name in settled else shown or mark)
            wordy = 2 * column.counts[found.words & ~found.limits].sum() >= len(column.codes)
            is_marked = bool(found.doubtful or "," in found.marks) and not names_things(name)
            if wordy or not (name in used or is_marked):
                continue
            if mark is None and found.doubtful:
                self.notes.append(note("copied_as_written", column=name))
            elif name in used or mark == ",":
                rewritten[name] = column.spread_cells(found.with_points(mark or "."))
        return rewritten

    def _classify(self, column: Column) -> Numerals | Dates | None:
        if column.name in self.text or column.name in self.categories:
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
        elif numbers.is_padded or (names_things(column.name) and numbers.may_be_codes):
            return None
        return numbers

    def _read(self, column: Column, notes: list[str]) -> pd.Series:
        found = self.found[column.name]
        if isinstance(found, Numerals):
            return found.read(self._mark(found, notes), notes)
        if isinstance(found, Dates):
            return found.read(self.date_order, self.order, notes)
        if column.name in self.categories:
            dtype = self.categories[column.name]
            places = dtype.categories.get_indexer(list(map(as_text, column.values)))
            labels = pd.Categorical.from_codes(places[column.codes], dtype=dtype)
            return pd.Series(labels.remove_unused_categories())
        if column.name in self.text:
            return read_labels(column, self.gaps, notes)
        numbers = Numerals.find(column)
        if column.name == self.time:
            raise InputError(
                f"time={column.name!r} has {column.first(numbers.words)}, which has no sure place "
                "in time. Give numbers, or dates such as 2024-03-31."
            )
        if numbers.prevail:
            notes.append(
                note("leading_zeros" if numbers.is_padded else "names_things", column=column.name)
            )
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

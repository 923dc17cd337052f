"""Read a later table's columns as the first table's were read, from a file or from a DataFrame."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.columns import holds_numbers, likely_codes
from nbboot.errors import InputError
from nbboot.tables.codes import code_note, lies_below
from nbboot.tables.dates import NEVER, ORDERS, Dates
from nbboot.tables.grid import Column, Percent, as_cell, as_text, option
from nbboot.tables.labels import PLAIN_WORDS, TRUTHS, loosely, plainly, read_labels
from nbboot.tables.numbers import MARKS, Numerals, shifted
from nbboot.tables.reading import Spelling
from nbboot.tables.spellings import is_missing, unit_key
from nbboot.words.notes import note


@dataclass
class Known:
    """What a model knows of one of its columns: a `Spelling`'s kind, and the validated values.

    The kind "time" is dates, durations or numbers, whichever the cells are.
    """

    name: str
    kind: str
    categories: tuple[Any, ...] = ()
    values: np.ndarray = field(default_factory=lambda: np.empty(0))

    def inside(self, values: np.ndarray) -> int:
        """How many of `values` lie in the validated range."""
        seen = self.values[~np.isnan(self.values)]
        return int(((values >= seen.min()) & (values <= seen.max())).sum()) if len(seen) else 0


@dataclass
class LaterTable:
    """`first` and `own` are the `Reading` of the validated table and of this one, where known.

    The other fields are for cells that come straight from a file, with what the user said of it.
    `filed` has those of the columns that the file's reader has already taken apart.
    """

    first: Mapping[str, Any] | None
    own: Mapping[str, Any] | None
    decimal: str | None = None
    date_order: str | None = None
    separator: str | None = ","
    lines: np.ndarray | None = None
    unit: str = "row"
    filed: Mapping[Any, Column] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, pairs: list[tuple[pd.Series, Known]]) -> list[pd.Series]:
        """Only these columns bear on each other, so one that the model ignores changes nothing."""
        pairs = [(series, self._as_spelt(known)) for series, known in pairs]
        found = [self._parse(series, known) for series, known in pairs]
        spelt = [self._own(series) for series, _ in pairs]
        self.shown = {
            own.get("decimal") or own.get("date_order") for own in spelt if "shown" in own
        }
        for cells in found:
            if isinstance(cells, Numerals | Dates):
                self.shown |= cells.marks if isinstance(cells, Numerals) else cells.orders
        columns = []
        for cells, (series, known) in zip(found, pairs, strict=True):
            if known.kind == "label":
                column = self._labels(series, known)
            elif isinstance(cells, Dates):
                column = self._dates(cells, known)
            elif isinstance(cells, Numerals) or holds_numbers(series):
                column = self._numbers(cells, series, known)
            elif series.dtype.kind == "M" and not _holds_never(known):
                column = series.mask(series.dt.year == NEVER.year)
            else:
                column = series
            columns.append(column.set_axis(series.index).rename(series.name))
        self._blank_codes(columns, [known for _, known in pairs])
        return columns

    def settled(self, known: Known) -> Spelling:
        return _spelling(self.first, known.name)

    def _as_spelt(self, known: Known) -> Known:
        """Categories that the first file held as numbers or dates are read as those."""
        is_typed = known.categories and not any(isinstance(c, str) for c in known.categories)
        return replace(known, kind=self.settled(known).get("kind", "label")) if is_typed else known

    def _own(self, series: pd.Series) -> Spelling:
        return _spelling(self.own, series.name)

    def _column(self, series: pd.Series, cells: list[Any]) -> Column:
        lines = np.arange(1, len(cells) + 1) if self.lines is None else self.lines
        return Column.of(str(series.name), list(map(as_cell, cells)), lines, self.unit)

    def _parse(self, series: pd.Series, known: Known) -> Numerals | Dates | None:
        """None for labels, and for values that need no reading."""
        if known.kind == "label":
            return None
        series = self._as_written(series, known)
        if series.dtype.kind not in "OU" or series.isna().all():
            return None
        first, own = self.settled(known), self._own(series)
        kind = first.get("kind", "time") if known.kind == "time" else known.kind
        labels = own.get("labels") or first.get("labels", [])
        if known.kind == "time" and getattr(series.dtype, "ordered", False):
            return None
        if known.kind == "time" and labels:
            kind = "number"
        column = self.filed.get(series.name) or self._column(series, series.tolist())
        if kind == "number":
            column = _decoded(column, labels)
        if kind == "duration":
            return None if self.lines is None and holds_numbers(series) else Dates.of_times(column)
        if kind == "date":
            return Dates.of_dates(column)
        numbers = Numerals.find(column)
        return numbers if kind == "number" else Dates.find(column) or numbers

    def _as_written(self, series: pd.Series, known: Known) -> pd.Series:
        """The cells again, where `read_table` assumed a spelling that is not the first table's."""
        first, own = self.settled(known), self._own(series)
        argument = "decimal" if "decimal" in own else "date_order"
        settled: Any = first.get(argument)
        if "assumed" not in own or settled in (None, own.get(argument)):
            return series
        written = getattr(self.own, "written", {}).get(series.name)
        if written is None or not (
            written.index.is_unique and series.dropna().isin(written.index).all()
        ):
            raise InputError(
                f"Column {series.name!r} could be read in two ways, and was not read as in the "
                f"validation. Read the file again with {argument}={settled!r}, or with "
                f"{argument}={own.get(argument)!r} if that is what it uses."
            )
        return series.map(written)

    def _labels(self, series: pd.Series, known: Known) -> pd.Series:
        """A cell that spells a known category is that one, even `NA`, or with a slip of case."""
        first, own = self.settled(known), self._own(series)
        named = {_code(code): label for code, label in first.get("labels", ())}
        ranges = [*first.get("missing", ()), *([code, code] for code in first.get("codes", ()))]
        if not (named or ranges or series.dtype.kind in "OU"):
            return series
        try:
            places, values = pd.factorize(series)
        except TypeError:  # they are no labels, as coding them will say
            return series
        find = _Categories(known.categories)
        codes = {label: code for code, label in first.get("labels") or own.get("labels", ())}

        def label(value: Any) -> Any:
            text = as_text(as_cell(value))
            code = _code(codes.get(text, value))
            for spelt in value, named.get(code):
                if (category := find(spelt)) is not None:
                    return category
            if any(_within(code, *ends) for ends in ranges):
                return np.nan
            if known.categories and is_missing(text):
                return np.nan
            return named.get(code, codes.get(text, value))

        labels = np.fromiter([*map(label, values.tolist()), np.nan], dtype=object)[places]
        if known.categories:
            return pd.Series(labels, dtype=object)
        return read_labels(self._column(series, labels.tolist()), set(), self.notes)

    def _dates(self, dates: Dates, known: Known) -> pd.Series:
        column, first = dates.column, self.settled(known)
        if column.missing.all():
            return column.spread(np.full(len(column.values), np.nan))
        kind = "durations or times" if known.kind == "duration" else "dates"
        _refuse(column, np.array([not parts for parts in dates.parts]) & ~column.missing, kind)
        settled, given = first.get("date_order"), self.date_order
        is_alike = dates.form == first.get("date_form")
        shown = dates.orders or self.shown & set(ORDERS)
        shown = shown or ({"dmy"} if dates.form[:1] == "." and not is_alike else set())
        usual = settled or _only(shown) or (self.own or {}).get("date_order")
        if dates.doubtful.any() and not given and (not usual or shown - {usual}):
            why = "no date shows whether the day or the month comes first"
            if settled:
                why = f"other dates deny the validated table's order, {ORDERS[settled]} first"
            raise self._doubt(column, dates.doubtful, why, "date_order")
        if is_alike and not shown - {settled}:
            given = given or settled
        return dates.read(given, usual, self.notes, keep_never=_holds_never(known))

    def _doubt(self, column: Column, cells: np.ndarray, why: str, argument: str) -> InputError:
        values, typed = (MARKS, "numbers") if argument == "decimal" else (ORDERS, "datetimes")
        either = " or ".join(option(argument, value) for value in values)
        how = f"Give {typed}, or use read_table with" if self.lines is None else "Say which:"
        return InputError(
            f"Column {column.name!r} has {column.first(cells)}, and {why}. {how} {either}."
        )

    def _numbers(self, numbers: Numerals | None, series: pd.Series, known: Known) -> pd.Series:
        own = self._own(series)
        unit, fractions = own.get("unit", ""), own.get("fractions", False)
        if "changed" in own and unit_key(unit) == "%":
            unit, fractions = "", False
        if numbers is not None:
            column, was = numbers.column, self.settled(known).get("unit")
            if column.missing.all():
                return column.spread(np.full(len(column.values), np.nan))
            if numbers.limits.any():
                numbers.refuse_words()
            _refuse(column, numbers.words, f"numbers in {was}" if was else "numbers")
            for other in sorted(set(numbers.units.values())):
                self._check_unit(other, series, known)
            series = numbers.read(self._mark(numbers, known), self.notes)
            unit = numbers.unit or unit
            fractions = column.has_percents
        elif self.first and not self.decimal:
            for code in set(own.get("codes", ())) - set(self.settled(known).get("codes", ())):
                if known.inside(np.array([code])) and "labels" not in own and series.hasnans:
                    raise InputError(
                        f"In column {series.name!r}, {code:g} was taken for missing, but it is an "
                        "ordinary value to the model. Read the file with keep_codes=True."
                    )
        self._check_unit(unit, series, known)
        return self._in_percent(series, known, unit, fractions)

    def _check_unit(self, unit: str, series: pd.Series, known: Known) -> None:
        was = self.settled(known).get("unit")
        if "changed" in self.settled(known):
            if unit and unit_key(unit) != "%" and "changed" not in self._own(series):
                raise InputError(
                    f"Column {series.name!r} is in {unit}. The validated one was read in {was} "
                    "and then changed. Change this one likewise, or give it without a unit."
                )
        elif unit and was and unit_key(unit) != unit_key(was):
            is_recorded = self.lines is None and "unit" in self._own(series)
            then = ', and then delete the table\'s attrs["reading"]' if is_recorded else ""
            raise InputError(
                f"Column {series.name!r} is in {unit}, but it was in {was} in the validation. "
                f"Convert it to {was}{then}."
            )

    def _in_percent(self, series: pd.Series, known: Known, unit: str, fractions: bool) -> pd.Series:
        """Without its sign, 30% is written as 30 or as 0.3. The validated values tell which."""
        first = self.settled(known)
        was = "" if "changed" in first else first.get("unit", "")
        seen = np.abs(known.values[~np.isnan(known.values)])
        if (unit_key(was), unit_key(unit)) not in (("%", ""), ("", "%")) or not len(seen):
            return series
        values = series.to_numpy(dtype=float, na_value=np.nan)
        top = np.abs(np.nan_to_num(values)).max(initial=0)
        if was:
            if abs(100 * top - seen.max()) < abs(top - seen.max()):
                raise InputError(
                    f"Column {series.name!r} was in % in the validation, and here holds numbers "
                    f"that may be fractions. Write them with their sign: {100 * top:.10g}% or "
                    f"{top:.10g}%, whichever is meant."
                )
            return series
        shares = np.array([shifted(value, -2) for value in values.tolist()])
        if self.first:  # without a record, a workbook's cell is its fraction and text is not
            lead = known.inside(shares) - known.inside(values)
            fractions = lead >= 0 if seen.max() <= 1 else top > 10 * seen.max()
            if not fractions and lead > 0 and seen.max() < 10:
                raise InputError(
                    f"Column {series.name!r} is in %, and the validated numbers may be fractions "
                    f"or percentages. Write it as they were: {top / 100:.10g} or {top:.10g}."
                )
        if fractions:
            self.notes.append(note("as_fractions", column=str(series.name)))
        return pd.Series(shares) if fractions else series

    def _mark(self, numbers: Numerals, known: Known) -> str:
        settled, shown = self.settled(known).get("decimal"), self.shown & set(MARKS)
        plainest = self.separator in (",", "") and "," not in numbers.doubtful
        usual = settled or _only(shown) or (self.own or {}).get("decimal")
        usual = usual or ("." if plainest else None)
        column, doubtful = numbers.column, numbers.forms == "either"
        if doubtful.any() and not (self.decimal or numbers.marks or usual):
            why = "nothing shows whether that mark sets off decimals or thousands"
            raise self._doubt(column, doubtful, why, "decimal")
        mark = numbers.settle_mark(self.decimal, usual)
        if self.decimal or not doubtful.any():
            return mark
        [other] = set(MARKS) - {mark}
        inside = {m: known.inside(numbers.doubtful_as(m)) for m in MARKS}
        is_proven = numbers.marks and settled != other
        is_denied = settled and not numbers.marks and other in shown
        if is_denied or (self.first and not is_proven and inside[other] > inside[mark]):
            why = "this table and the validated one disagree on which is the decimal mark"
            raise self._doubt(column, doubtful, why, "decimal")
        if mark == "," or "," in numbers.doubtful:
            self.notes.append(note("decimal_comma" if mark == "," else "thousands_comma"))
        return mark

    def _blank_codes(self, columns: list[pd.Series], knowns: list[Known]) -> None:
        """The first table's codes; and in a file, new ones that lie far from the validated values.

        As in `read_table` a new one must be repeated, unless the validated column had gaps too.
        """
        numbers = {
            place: column.to_numpy(dtype=float, na_value=np.nan)
            for place, (column, known) in enumerate(zip(columns, knowns, strict=True))
            if known.kind in ("number", "time") and column.dtype.kind in "iuf"
        }
        first = self.first or {}
        keeps = (self.own or {}).get("keep_codes")
        guesses = (self.lines is not None or (first and self.own)) and not first.get("keep_codes")
        shared = {
            code for one in first.get("columns", {}).values() for code in one.get("codes", ())
        }
        for place, values in numbers.items():
            seen, spelling = knowns[place].values, self.settled(knowns[place])
            codes = set() if keeps else set(spelling.get("codes", ()))
            if len(seen) and not keeps:
                codes |= {code for code in shared if lies_below(code, np.append(seen, code))}
            if len(seen) and (guesses or shared) and not keeps:
                for code in likely_codes(np.concatenate([seen, values])):
                    count = sum(np.count_nonzero(other == code) for other in numbers.values())
                    is_new = guesses and (count > 1 or np.isnan(seen).any())
                    codes |= {code} if is_new or code in shared else set()
            found = sorted(code for code in codes if code in values and code not in seen)
            coded = np.isin(values, found)
            if found:
                self.notes.append(code_note(str(columns[place].name), found, coded))
            for low, high in spelling.get("missing", ()):
                coded |= not isinstance(low, str) and (low <= values) & (values <= high)
            if coded.any():
                columns[place] = columns[place].mask(coded)


class _Categories:
    """Finds the one category that a cell spells, by ever looser likeness."""

    def __init__(self, categories: tuple[Any, ...]) -> None:
        self.exact = {category: category for category in categories}
        texts = [category for category in categories if isinstance(category, str)]
        self.alike = []
        for fold in (as_text, plainly, loosely):
            counts = Counter(keys := list(map(fold, texts)))
            single = {key: text for key, text in zip(keys, texts, strict=True) if counts[key] == 1}
            if fold is loosely:  # case can carry meaning in a short label such as Aa
                single = {k: text for k, text in single.items() if len(k) > 2 or k in PLAIN_WORDS}
            self.alike.append((fold, single))

    def __call__(self, value: Any) -> Any:
        if value in self.exact or not isinstance(value, str | Percent):
            return self.exact.get(value)
        text = as_text(value)
        return next((one[fold(text)] for fold, one in self.alike if fold(text) in one), None)


def _decoded(column: Column, labels: list[Any]) -> Column:
    """With its code in place of each of these `labels`, and of true and false."""
    codes = {**TRUTHS, **{loosely(label): code for code, label in labels}}
    values = np.array(column.values, dtype=object)
    texts = {
        cell for cell in values[Numerals.find(column).words | bool(labels)] if isinstance(cell, str)
    }
    coded = {text: float(codes[loosely(text)]) for text in texts if loosely(text) in codes}
    if not coded:
        return column
    cells = [coded.get(cell, cell) for cell in values[column.codes]]
    return Column.of(column.name, cells, column.lines, column.unit)


def _spelling(reading: Mapping[str, Any] | None, name: Any) -> Spelling:
    found: Spelling = (reading or {}).get("columns", {}).get(name, {})
    return found


def _refuse(column: Column, stray: np.ndarray, kind: str) -> None:
    if stray.any():
        raise InputError(
            f"Column {column.name!r} must hold {kind}, as in the validation, but has "
            f"{column.first_of_all(stray)}. Correct or empty that cell."
        )


def _code(value: Any) -> float | str:
    """1, 1.0 and "1" are one code."""
    text = as_text(as_cell(value))
    return float(text) if re.fullmatch(r"-?\d+(?:\.\d+)?", text) else text


def _within(code: Any, low: Any, high: Any) -> bool:
    return bool(code == _code(low) if str in (type(code), type(low)) else low <= code <= high)


def _holds_never(known: Known) -> bool:
    """Whether the model learnt from the year 9999 as from a date. Its values are days from 1970."""
    return bool((known.values >= NEVER.toordinal() - pd.Timestamp(0).toordinal()).any())


def _only(found: set[Any]) -> Any:
    return next(iter(found)) if len(found) == 1 else None

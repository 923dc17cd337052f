"""A second table, read for a validated model and scored by it."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import likely_codes
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.final.matching import column_names
from nbboot.final.recipe import training_sample
from nbboot.options.applying import Evaluating
from nbboot.options.reading import Reading
from nbboot.options.run import add_source
from nbboot.present.result import Result
from nbboot.results.schema import settings_of
from nbboot.tables.dates import Dates
from nbboot.tables.grid import Column, as_text
from nbboot.tables.labels import PLAIN_WORDS, loosely
from nbboot.tables.read import Source, code_note
from nbboot.tables.spellings import is_missing


class NewTable:
    """It is read as `report` reads it, where the validated rows settle what a short one cannot."""

    def __init__(self, validation: xr.Dataset, final: Any, reading: Reading, table: Source) -> None:
        self.final, self.settings = final, settings_of(validation)
        self.sample, self.keep_codes = training_sample(Result(validation)), reading.keep_codes
        self.file = reading.open(table)
        self.cells = self.file.cells()
        self.filled = [str(name) for name, cells in self.cells.items() if _has_values(cells)]
        self.inputs = list(map(str, column_names(self.sample.layout, self.cells.columns)))
        self.target = self._own_name("target", self.cells.columns)

    def predict(self, confidence: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
        """The predictions, the cells to write beside them, and the notes on both."""
        values, text, notes = self._read(self.inputs)
        # The predictions have a decimal point, so the numbers beside them get one too.
        cells, doubts = self.file.with_points(set(self.inputs), set(text))
        return self.final.predict_interval(values, confidence), cells, notes + doubts

    def evaluate(self, run: Evaluating) -> xr.Dataset:
        if self.target is None:
            raise InputError(
                f"The table has no column {self.settings['target']!r}, the model's target. Add or "
                "rename it; for rows whose target is not known, use nbboot predict."
            )
        given = {
            role: str(find_column(role, name, self.cells.columns))
            for role, name in run.given("groups", "by").items()
        }
        # The result has a caution where the validation's groups or time are not found.
        found = {role: self._own_name(role, self.filled) for role in ("groups", "time")}
        inherited = {role: name for role, name in found.items() if name and role not in given}
        labels = [name for role, name in (given | inherited).items() if role != "time"]
        frame, _, notes = self._read([*self.inputs, self.target], labels, inherited.get("time"))
        # The model finds the validation's groups and time among the columns, as it does in Python.
        passed = list(dict.fromkeys([*self.inputs, *inherited.values()]))
        roles = {role: frame[name] for role, name in given.items()}
        ds: xr.Dataset = self.final.evaluate(frame[passed], frame[self.target], **roles)
        add_source(ds, run.table, notes, run.command())
        return ds

    def _own_name(self, role: str, columns: Collection[str]) -> str | None:
        """What this table calls the column that had `role` in the validation."""
        if self.settings.get(role):
            with suppress(InputError):
                return str(find_column(role, self.settings[role], columns))
        return None

    def _read(
        self, validated: list[str], labels: Collection[str] = (), time: str | None = None
    ) -> tuple[pd.DataFrame, list[str], list[str]]:
        """The columns in use, those of them that hold categories, and the notes.

        `validated` names the inputs and perhaps the target. The index is that of the cells, without
        any row that sums other rows.
        """
        known = dict(zip(validated, _known_values(self.sample), strict=False))
        wanted = list(dict.fromkeys([*known, *labels, *([time] if time else [])]))
        filled = [name for name in wanted if name in self.filled]
        inputs = zip(self.inputs, self.sample.layout.inputs, strict=True)
        clocks = [name for name, item in inputs if item.dtype.kind == "m" and name in filled]
        text = [name for name in filled if isinstance(known.get(name), tuple)]
        values = self.file.read(
            filled,
            time=None if time in known else time,
            text=[*text, *clocks],
            labels=[name for name in filled if name in labels and name not in known],
            keep_codes=True,
        )
        notes, cells = values.attrs["notes"], self.cells.drop(values.attrs.get("totals", []))
        values = values.set_axis(cells.index).reindex(columns=wanted)
        for name, seen in known.items():
            if isinstance(seen, tuple):
                values[name] = _as_known(values[name], cells[name], seen)
        for name in clocks:
            values[name] = _as_times(cells[name], notes)
        if not self.keep_codes:
            notes += _blank_codes(values, known)
        return values, text, notes


def _has_values(cells: pd.Series) -> bool:
    return not all(is_missing(as_text(cell)) for cell in cells)


def _known_values(sample: Sample) -> list[tuple[Any, ...] | np.ndarray]:
    """For each input and then the target: its categories, or else its validated values."""
    columns = zip(sample.layout.inputs, sample.x.T, strict=True)
    return [*(item.categories or values for item, values in columns), sample.labels or sample.y]


def _as_known(values: pd.Series, cells: pd.Series, categories: tuple[Any, ...]) -> pd.Series:
    """A cell that spells a known category is that one, even `NA`, or with a slip of case."""
    texts = [category for category in categories if isinstance(category, str)]
    folded = pd.Series(list(map(loosely, texts)), index=texts, dtype=object)
    # As in reading any table, case can carry meaning in a short label such as Aa.
    single = folded.drop_duplicates(keep=False).items()
    loose = {key: text for text, key in single if len(key) > 2 or key in PLAIN_WORDS}
    written = cells.str.strip()
    found = written.where(written.isin(texts), written.map(loosely).map(loose))
    return values.astype(object).mask(found.notna(), found)


def _as_times(cells: pd.Series, notes: list[str]) -> pd.Series:
    """A few times of day, such as 10.11.00, would pass for dates."""
    times = Column.of(str(cells.name), cells.tolist(), cells.index.to_numpy() + 1, "row")
    return Dates.of_times(times).read(None, None, notes).set_axis(cells.index)


def _blank_codes(values: pd.DataFrame, known: dict[str, Any]) -> list[str]:
    """Empty what lies far outside the validated values and is spelt as a code, such as -999.

    As in `read_table` it must be repeated, unless the validated column had gaps too.
    """
    numbers = values.select_dtypes("number", exclude="timedelta").astype(float)
    notes = []
    for name, own in numbers.items():
        seen = known.get(str(name))
        if not isinstance(seen, np.ndarray):
            continue
        for code in likely_codes(np.concatenate([seen, own])):
            found = own == code
            is_likely = np.isnan(seen).any() or (numbers == code).to_numpy().sum() > 1
            if is_likely and found.any() and code not in seen:
                values[name] = values[name].mask(found)
                notes.append(code_note(str(name), [code], found.to_numpy()))
    return notes

"""A saved model applied to a second table: `nbboot predict` and `nbboot evaluate`."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.analyses.options import column, option
from nbboot.checks import arguments
from nbboot.checks.arguments import find_column
from nbboot.checks.columns import likely_codes
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.options import demos, models
from nbboot.options.option import flag_name
from nbboot.options.reading import READER_OPTIONS, Reading
from nbboot.options.user_code import load_reference
from nbboot.results.schema import add_facts, settings_of


@dataclass(frozen=True, eq=False)
class NewTable:
    """`values` are the columns in use, inputs first, of which those in `text` hold categories.

    Its index is that of the cells, without any row that sums other rows.
    """

    values: pd.DataFrame
    text: list[str]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class Applying(Reading):
    result: str | None = option(
        arguments.path, "RESULT.nc", "A saved result of report or validate."
    )
    table: str | None = option(arguments.path, "NEW_TABLE", "A CSV, TSV or Excel file.")
    model: str | None = option(
        arguments.text, "MODULE:OBJECT", "Your own model, as it was validated."
    )

    @cached_property
    def validation(self) -> xr.Dataset:
        from nbboot.results.storage import load

        if self.result is None or self.table is None:
            raise InputError("Give a saved result and then a table, such as: cars.nc new.csv")
        return load(self.result)

    @cached_property
    def final(self) -> Any:
        from nbboot.final.model import final_model

        ds = self.validation
        if self.model is None:
            return final_model(ds)
        return final_model(
            ds, models.own_model(load_reference("model", self.model), None, None).value
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        from nbboot.tables.read import read_cells

        if not str(self.table).startswith(demos.PREFIX):
            return read_cells(str(self.table), self.sheet, self.header_row)
        values = demos.demo_table(str(self.table))
        return values.astype(str).where(values.notna(), "").astype(object)

    def read(
        self, with_target: bool = False, labels: Collection[str] = (), time: str | None = None
    ) -> NewTable:
        """As `report` reads it, where the validated rows settle what a short table cannot."""
        from nbboot.final.matching import column_names
        from nbboot.final.recipe import training_sample
        from nbboot.present.result import Result

        sample, cells = training_sample(Result(self.validation)), self.cells
        names = list(map(str, column_names(sample.layout, cells.columns)))
        known = dict(zip(names, _known_values(sample), strict=False))
        if with_target:
            known[target_column(sample.target, cells.columns)] = _known_values(sample)[-1]
        wanted = list(dict.fromkeys([*known, *labels, *([time] if time else [])]))
        with_values = [name for name in wanted if _has_values(cells[name])]
        inputs = zip(names, sample.layout.inputs, strict=True)
        clocks = [name for name, item in inputs if item.dtype.kind == "m" and name in with_values]
        text = [name for name in with_values if isinstance(known.get(name), tuple)]
        reading = Reading(**self.given(*READER_OPTIONS), keep_codes=True)
        values = reading.read_file(
            str(self.table),
            columns=with_values,
            time=None if time in known else time,
            text=[*text, *clocks],
            labels=[name for name in with_values if name in labels and name not in known],
        )
        notes = list(values.attrs.get("notes", ()))
        rows = cells.index.drop(values.attrs.get("totals", []))
        values = values.set_axis(rows).reindex(columns=wanted)
        for name, seen in known.items():
            if isinstance(seen, tuple):
                values[name] = _as_known(values[name], cells[name][rows], seen)
        for name in clocks:
            values[name] = _as_times(cells[name][rows], notes)
        if not self.keep_codes:
            notes += _blank_codes(values, known)
        return NewTable(values, text, notes)


@dataclass(frozen=True, kw_only=True)
class Predicting(Applying):
    output: str | None = option(arguments.path, "FILE.csv", "By default, TABLE-predictions.csv.")
    confidence: float = option(arguments.fraction_kinds(0.95), "LEVEL", "Of every interval.", 0.95)

    def predictions(self, table: NewTable) -> pd.DataFrame:
        found: pd.DataFrame = self.final.predict_interval(table.values, self.confidence)
        return found

    def cells_with_points(self, table: NewTable) -> tuple[pd.DataFrame, list[str]]:
        """The predictions have a decimal point, so the numbers beside them get one too."""
        from nbboot.tables.convert import Choices
        from nbboot.tables.read import read_with_points

        if str(self.table).startswith(demos.PREFIX):
            return self.cells, []
        choices = Choices(self.decimal, self.date_order, set(table.values), set(table.text), None)
        with_points, notes = read_with_points(str(self.table), self.sheet, self.header_row, choices)
        cells = self.cells.copy()
        for name in cells.columns.intersection(list(with_points)):
            cells[name] = with_points[name]
        return cells, notes


@dataclass(frozen=True, kw_only=True)
class Evaluating(Applying):
    by: str | None = column("Also give figures for each value of this column.")
    groups: str | None = column(
        "Rows of one group belong together; by default as in the validation."
    )
    output: str | None = option(arguments.path, "FILE.html", "By default, TABLE-evaluate.html.")
    show_rows: bool = option(arguments.switch, None, "Show small groups on the page.", False)
    static: bool = option(arguments.switch, None, "A small page without scripts.", False)
    json: bool = option(arguments.switch, None, "Print one JSON object.", False)

    def evaluation(self) -> xr.Dataset:
        final, settings = self.final, settings_of(self.validation)
        given = {
            role: str(find_column(role, name, self.cells.columns))
            for role, name in self.given("groups", "by").items()
        }
        inherited = self._inherited([r for r in ("groups", "time") if r not in given])
        labels = [name for role, name in (given | inherited).items() if role != "time"]
        table = self.read(with_target=True, labels=labels, time=inherited.get("time"))
        frame = table.values
        # The model finds the validation's groups and time among the columns, as it does in Python.
        passed = [*frame.columns[: final.n_features_in_], *inherited.values()]
        ds: xr.Dataset = final.evaluate(
            frame[list(dict.fromkeys(passed))],
            frame[target_column(settings["target"], frame.columns)],
            **{role: frame[name] for role, name in given.items()},
        )
        source = {"table": Path(str(self.table)).name, "notes": table.notes}
        add_facts(ds, source=source | {"command": self._command()})
        return ds

    def _inherited(self, roles: list[str]) -> dict[str, str]:
        """What this table calls the validation's columns. The result has a caution for the rest."""
        settings, found = settings_of(self.validation), {}
        filled = [name for name, cells in self.cells.items() if _has_values(cells)]
        for role in filter(settings.get, roles):
            with suppress(InputError):
                found[role] = str(find_column(role, settings[role], filled))
        return found

    def _command(self) -> str:
        """It names no folder, since the page is passed on."""
        words = [
            "nbboot",
            "evaluate",
            *(Path(str(file)).name for file in (self.result, self.table)),
        ]
        given = self.given("model", "by", "groups", "show_rows", *Reading.options())
        for name, value in given.items():
            words += [flag_name(name)] if value is True else [flag_name(name), str(value)]
        return shlex.join(words)


def target_column(target: str, columns: pd.Index) -> str:
    try:
        return str(find_column("target", target, columns))
    except InputError:
        raise InputError(
            f"The table has no column {target!r}, the model's target. Add or rename it; for rows "
            "whose target is not known, use nbboot predict."
        ) from None


def _has_values(cells: pd.Series) -> bool:
    from nbboot.tables.grid import as_text
    from nbboot.tables.spellings import is_missing

    return not all(is_missing(as_text(cell)) for cell in cells)


def _known_values(sample: Sample) -> list[tuple[Any, ...] | np.ndarray]:
    """For each input and then the target: its categories, or else its validated values."""
    columns = zip(sample.layout.inputs, sample.x.T, strict=True)
    return [*(item.categories or values for item, values in columns), sample.labels or sample.y]


def _as_known(values: pd.Series, cells: pd.Series, categories: tuple[Any, ...]) -> pd.Series:
    """A cell that spells a known category is that one, even `NA`, or with a slip of case."""
    from nbboot.tables.labels import PLAIN_WORDS, loosely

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
    from nbboot.tables.column import Column
    from nbboot.tables.dates import Dates

    times = Column.of(str(cells.name), cells.tolist(), cells.index.to_numpy() + 1, "row")
    return Dates.of_times(times).read(None, None, notes).set_axis(cells.index)


def _blank_codes(values: pd.DataFrame, known: dict[str, Any]) -> list[str]:
    """Empty what lies far outside the validated values and is spelt as a code, such as -999.

    As in `read_table` it must be repeated, unless the validated column had gaps too.
    """
    from nbboot.tables.read import code_note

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

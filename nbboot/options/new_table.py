"""A second table, read for a validated model and scored by it."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.analyses.options import StakeOptions, declared
from nbboot.checks.arguments import find_column
from nbboot.errors import InputError
from nbboot.final.matching import IS_READ, column_names, read_later, target_parts
from nbboot.final.model import recalibrated_result
from nbboot.options.applying import Applying, Evaluating
from nbboot.options.run import add_source
from nbboot.tables.later import LaterTable
from nbboot.tables.read import Source


class NewTable:
    """Its rows are found as `report` finds them, and its cells are read as in Python."""

    def __init__(
        self, validation: xr.Dataset, final: Any, reading: Applying, table: Source
    ) -> None:
        self.final, self.settings = final, final._settings
        self.result, self.sample, self.options = validation, final._sample, reading
        self.file = reading.open(table)
        self.cells = self.file.cells()
        self.names = list(dict.fromkeys(self.cells.columns))
        self.filled = {column.name: column for column in self.file.columns}
        self.inputs = list(map(str, column_names(self.sample.layout, self.names)))
        given = reading.given("target", "event", "exposure", "weights")
        self.given = {role: str(find_column(role, given[role], self.names)) for role in given}
        self.target = self.given.pop("target", None) or self._own_name("target", self.names)

    def predict(self, confidence: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
        """The predictions, the cells to write beside them, and the notes on both."""
        parts = self._parts("exposure")
        values, notes = self._read(parts)
        # The predictions have a decimal point, so the numbers beside them get one too.
        first = (self.sample.reading or {}).get("columns", {})
        was = dict(zip(self.inputs, self.sample.layout.inputs, strict=True))
        spelt = {name: first.get(item.name, {}) for name, item in was.items()}
        spelt |= {self.target: first.get(self.sample.target, {})} if self.target else {}
        spelt |= {name: first.get(self.settings[role], {}) for role, name in parts.items()}
        marks = {name: one["decimal"] for name, one in spelt.items() if "decimal" in one}
        text = {name for name, item in was.items() if item.categories and name not in marks}
        cells, doubts = self.file.with_points({*self.inputs, *parts.values()}, text, marks)
        return self.final.predict_interval(values, confidence, **parts), cells, notes + doubts

    def evaluate(self, run: Evaluating) -> xr.Dataset:
        table, y, roles, notes = self._known(run)
        stakes = run.given(*declared(StakeOptions))
        ds: xr.Dataset = self.final.evaluate(table, y, **roles | stakes)
        add_source(ds, run.table, notes, run.command())
        return ds

    def recalibrate(self, run: Evaluating) -> xr.Dataset:
        """The result to save."""
        table, y, roles, notes = self._known(run)
        roles.pop("by", None)
        ds = recalibrated_result(self.final.recalibrate(table, y, **roles), self.result)
        add_source(ds, run.table, notes, f"{run.command()} --recalibrate")
        return ds

    def _known(self, run: Evaluating) -> tuple[pd.DataFrame, pd.Series, dict[str, Any], list[str]]:
        """The inputs, the target, what has each role, and the notes."""
        if self.target is None:
            raise InputError(
                f"The table has no column {self.settings['target']!r}, the model's target. Name "
                "it with --target; for rows whose target is not known, use nbboot predict."
            )
        given = {
            role: str(find_column(role, name, self.names))
            for role, name in run.given("groups", "by").items()
        }
        # The result has a caution where the validation's groups or time are not found.
        found = {role: self._own_name(role, self.filled) for role in ("groups", "time", "weights")}
        if run.no_groups:
            del found["groups"]
        inherited = {role: name for role, name in found.items() if name and role not in given}
        parts = self._parts("event", "exposure") | self.given
        inherited = {role: name for role, name in inherited.items() if role not in parts}
        # The model finds the validation's groups and time among the columns, as it does in Python.
        frame, notes = self._read({"y": self.target, **inherited, **parts}, given.values())
        roles: dict[str, Any] = {role: frame[name] for role, name in given.items()}
        roles |= {"groups": False} if run.no_groups else {}
        table = frame[list(dict.fromkeys([*self.inputs, *inherited.values(), *parts.values()]))]
        if self.settings.get("subjects"):  # an id in any other column tells near copies apart
            table = pd.concat(
                [table, self.cells[[n for n in self.filled if n not in table]]],
                axis=1,
                join="inner",
            )
            table.attrs = frame.attrs
        return table, frame[self.target], roles | parts, notes

    def _parts(self, *roles: str) -> dict[str, str]:
        """The columns of those of these roles that the model needs."""
        given = {role: self.given.get(role) or self._own_name(role, self.names) for role in roles}
        return target_parts(self.sample, self.settings, self.cells, **given)

    def _own_name(self, role: str, columns: Collection[str]) -> str | None:
        """What this table calls the column that had `role` in the validation."""
        if self.settings.get(role):
            with suppress(InputError):
                return str(find_column(role, self.settings[role], columns))
        return None

    def _read(
        self, side: dict[str, str], labels: Collection[str] = ()
    ) -> tuple[pd.DataFrame, list[str]]:
        """The inputs, the `side` columns and the `labels` that the model knows nothing of.

        The index is that of the cells, without any row that sums other rows.
        """
        file, options, known = self.file, self.options, [*self.inputs, *side.values()]
        file.refuse_repeated([*known, *labels], "or delete it")
        others = [name for name in labels if name not in known and name in self.filled]
        alone = file.read([], labels=others, keep_codes=True)
        rows = pd.RangeIndex(len(file.body.rows)).drop(alone.attrs.get("totals", []))

        def cells(name: str) -> pd.Series:
            if (column := self.filled.get(name)) is None:
                return self.cells[name][rows]  # NA may be a category
            return column.spread_cells(column.values)[rows]

        own = {"columns": file.grid.declared, "keep_codes": options.keep_codes}
        later = LaterTable(
            self.sample.reading,
            alone.attrs["reading"] | own,
            options.decimal,
            options.date_order,
            file.grid.separator,
            np.array(file.grid.lines)[file.body.rows][rows],
            file.grid.unit,
            {} if alone.attrs.get("totals") else self.filled,
        )
        roles = {role: cells(name) for role, name in side.items()}
        inputs = list(map(cells, self.inputs))
        inputs, roles = read_later(later, self.sample, inputs, roles, self.settings)
        read = {column.name: column for column in [*roles.values(), *inputs]}
        frame = pd.DataFrame({**alone[others].set_axis(rows), **read})
        frame = frame.reindex(columns=list(dict.fromkeys([*known, *labels])))
        frame.attrs = {IS_READ: True}
        return frame, list(dict.fromkeys([*alone.attrs["notes"], *later.notes]))

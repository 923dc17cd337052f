"""A second table, scored by the final model of each of several targets."""

from copy import copy
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.analyses.options import StakeOptions, declared
from nbboot.errors import InputError
from nbboot.options.applying import Applying, Evaluating
from nbboot.options.new_table import NewTable
from nbboot.results.schema import Results, add_facts, facts_of
from nbboot.results.targets import about_target, as_tree, by_target
from nbboot.tables.read import Source


class NewTables:
    """It answers as a `NewTable` does."""

    def __init__(self, tree: xr.DataTree, final: Any, reading: Applying, table: Source) -> None:
        if reading.given("target"):
            raise InputError("--target does not go with a model of several. Rename the columns.")
        self.final, self.tables = final, {}
        for name, ds in by_target(tree).items():
            own = {"exposure": None} | final.options_for(name, reading.given("exposure"))
            # An upload can be read only once.
            self.tables[name] = NewTable(ds, final[name], replace(reading, **own), copy(table))
        self.known = {name: one for name, one in self.tables.items() if one.target in one.filled}
        first = next(iter((self.known or self.tables).values()))
        self.target, self.settings, self.filled = first.target, first.settings, first.filled

    def predict(self, confidence: float = 0.95) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
        """Each column is named after its target. A row is `extrapolated` if it is so for any."""
        frames, cells, notes = zip(
            *(one.predict(confidence) for one in self.tables.values()), strict=True
        )
        outside = pd.concat([frame.pop("extrapolated") for frame in frames], axis=1).any(axis=1)
        named = [one.add_prefix(f"{name}_") for name, one in zip(self.tables, frames, strict=True)]
        # Each reading gives its own target a decimal point, and leaves the others as they are.
        written = cells[0]
        for one, its in zip(self.tables.values(), cells, strict=True):
            if one.target in one.filled:
                written[one.target] = its[one.target]
        predictions = pd.concat(named, axis=1).assign(extrapolated=outside)
        return predictions, written, list(dict.fromkeys(note for own in notes for note in own))

    def evaluate(self, run: Evaluating) -> Results:
        """Of the targets that the table has."""
        results, stakes = [], declared(StakeOptions)
        for name, table in (self.known or self.tables).items():
            own = dict.fromkeys(stakes) | self.final.options_for(name, run.given(*stakes))
            with about_target(name):
                results.append(ds := table.evaluate(replace(run, **own)))
            add_facts(ds, source=facts_of(ds)["source"] | {"command": run.command()})
        return as_tree(results) if len(results) > 1 else results[0]

    def recalibrate(self, run: Evaluating) -> Results:
        """A target that the table lacks keeps its result."""
        results = {name: table.result for name, table in self.tables.items()}
        for name, table in self.known.items():
            with about_target(name):
                results[name] = table.recalibrate(run)
        return as_tree(results.values())


def new_table(
    result: Results, final: Any, reading: Applying, table: Source
) -> NewTable | NewTables:
    if isinstance(result, xr.DataTree):
        return NewTables(result, final, reading, table)
    return NewTable(result, final, reading, table)

"""A validation run: `nbboot report`, `%validate`, a batch's run, or validation.ipynb."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.checks.columns import holds_numbers
from nbboot.data.prepare import prepare
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.options import columns, kinds, models
from nbboot.options.call import Call, Spelt, public
from nbboot.options.levels import written_levels
from nbboot.options.option import option
from nbboot.options.run import POPULATIONS, Plan, Progress, Run, narrowed
from nbboot.options.user_code import is_reference, load_reference
from nbboot.outcomes.choose import TASKS

ROLES = ("target", "groups", "time")


@dataclass(frozen=True)
class _Data:
    """The table cut down to the run's columns, and the arguments that name them."""

    table: Spelt
    target: Hashable
    named: dict[str, Any]
    notes: list[str]

    def sample(self, classifier: bool = False) -> Sample:
        return prepare(self.table.value, self.target, classifier=classifier, **self.named)


@dataclass(frozen=True, kw_only=True)
class ValidationRun(Run):
    analysis = "validate"
    subcommand = "report"
    notebook_name = "validation.ipynb"

    target: str | None = option(kinds.text, "COL", "The column to predict.")
    inputs: tuple[str, ...] = option(
        kinds.texts, "A,B", "The columns to predict from; by default, all that can serve.", ()
    )
    model: str = option(kinds.text, "NAME", f"{', '.join(models.NAMES)} or module:object.", "auto")
    complexity: str | None = option(
        written_levels, "LEVELS", "The levels to choose from, such as 1..8 or 1,2,4."
    )
    sweep: str | None = option(
        kinds.text, "PARAM", "The parameter of your own model that --complexity sets."
    )
    population: str = option(
        kinds.choice(*POPULATIONS), "NAME", f"To resample from: {', '.join(POPULATIONS)}.", "model"
    )
    groups: str | None = option(kinds.text, "COL", "Rows of one group stay together.")
    time: str | None = option(kinds.text, "COL", "Fits are only scored on later rows.")
    task: str = option(kinds.choice(*TASKS), "NAME", f"{', '.join(TASKS)}.", "auto")
    positive: str | None = option(kinds.text, "LABEL", "The positive one of two classes.")
    holdout: float | None = option(
        kinds.fraction(0.3), "SHARE", "Keep this share of the rows for one final test."
    )
    replicates: int | None = option(
        kinds.replicates, "B", "Resamples; by default 500, fewer for slow models."
    )

    def call(self, frame: Any, *, progress: Progress = None, model: Any = None) -> xr.Dataset:
        """Validate on `frame`. A `model` object takes the place of the option."""
        return self._result(frame, progress, self._own(model))

    def python(self, frame: Any, *, source: str = "table", model: Any = None) -> str:
        """The line that repeats `call`, where the expression `source` gives `frame`."""
        return self._line(frame, source, self._own(model))

    def check(self) -> None:
        self._require("target", "the column to predict")
        models.check_model(self.model, self.complexity, self.sweep)

    def check_table(self, frame: pd.DataFrame) -> None:
        data = self._data(Spelt(frame, "table"))
        if not is_reference(self.model):
            self._named_model(data)

    def _own(self, model: Any) -> Spelt | None:
        """A magic's `--model` is the name of the variable that holds the object."""
        is_variable = self.model.isidentifier() and self.model != "auto"
        return None if model is None else Spelt(model, self.model if is_variable else "model")

    def _columns(self, frame: pd.DataFrame | None) -> list[str] | None:
        return columns.in_use("inputs", self.inputs, self._given(*ROLES), frame)

    def _plan(self, table: Spelt, own: Spelt | None) -> Plan:
        data = self._data(table)
        if own is None and not is_reference(self.model):
            model, notes = self._named_model(data)
        else:
            given = own or load_reference("model", self.model)
            model, notes = models.own_model(given, self.complexity, self.sweep), []
        named = data.named | self._given("population", "holdout", "replicates", "confidence")
        values = (model, data.table, data.target)
        call = Call(public(self.analysis), values, named | {"rng": self.seed})
        return Plan(call, data.notes + notes)

    def _named_model(self, data: _Data) -> tuple[Spelt, list[str]]:
        self.check()
        sample = data.sample(classifier=self.model.casefold() == "logistic")
        model, notes = models.named_model(self.model, self.complexity, sample)
        if self.model.casefold() != "forest":
            model.value.check(sample)
        return model, notes

    def _data(self, table: Spelt) -> _Data:
        self._require("target", "the column to predict")
        frame = table.value
        roles = columns.by_role(self._given(*ROLES), frame)
        notes: list[str] = []
        if self.inputs:
            inputs = columns.listed_columns("inputs", self.inputs, frame, roles)
        else:
            inputs, notes = columns.usable_inputs(frame, roles.values())
        # In the table's order, so that the order of --inputs cannot change the result.
        used = [name for name in frame.columns if name in {*inputs, *roles.values()}]
        target = roles.pop("target")
        if target in roles.values():
            raise InputError(f"target={target!r} is also groups or time. Give another column.")
        named = roles | self._given("task")
        if self.positive is not None:
            named["positive"] = _label(self.positive, frame[target])
        return _Data(narrowed(table, used), target, named, notes)


def _label(written: str, target: pd.Series) -> Any:
    """`1` is the label 1.0 of a column of numbers, and `true` the label True."""
    if holds_numbers(target):
        return kinds.as_number(written)
    labels = [str(label) for label in target.dropna().unique()]
    alike = [label for label in labels if label.casefold() == written.casefold()]
    return alike[0] if len(alike) == 1 else written

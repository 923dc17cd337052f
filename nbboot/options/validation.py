"""A validation run: `nbboot report`, `%validate`, a batch's run, or validation.ipynb."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import holds_numbers
from nbboot.data.prepare import MISSING, prepare
from nbboot.errors import InputError
from nbboot.options import columns, kinds, models
from nbboot.options.call import Call, Spelt, public
from nbboot.options.levels import written_levels
from nbboot.options.option import option
from nbboot.options.run import POPULATIONS, Matched, Progress, Run, narrowed
from nbboot.options.user_code import is_reference, load_reference, split_reference
from nbboot.outcomes.choose import TASKS
from nbboot.outcomes.classes import Classes

ROLES = ("target", "groups", "time")


@dataclass(frozen=True)
class _Data:
    """The table cut down to the run's columns, and the arguments that name them.

    `named` holds the arguments that `prepare` shares with the analysis, unless at their defaults.
    """

    table: Spelt
    target: Hashable
    named: dict[str, Any]
    by: Hashable | None
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class ValidationRun(Run):
    analysis = "validate"
    subcommand = "report"
    notebook_name = "validation.ipynb"

    target: str | None = option(kinds.text, "COL", "The column to predict.")
    inputs: tuple[str, ...] = option(
        kinds.texts, "A,B", "The columns to predict from; by default, all that can serve.", ()
    )
    missing: str = option(
        kinds.choice(*MISSING), "keep|drop", "What becomes of rows with an empty input.", "keep"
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
    threshold: float = option(
        kinds.fraction(0.5), "P", "The probability at which two classes are decided.", 0.5
    )
    metric: str | None = option(
        kinds.text, "NAME", "A built-in metric, a scikit-learn scorer or module:function."
    )
    by: str | None = option(kinds.text, "COL", "Also give figures for each value of this column.")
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
        if self.metric is not None and is_reference(self.metric):
            split_reference("metric", self.metric)

    def check_table(self, frame: pd.DataFrame) -> None:
        data = self._data(Spelt(frame, "table"))
        if not is_reference(self.model):
            self._named_model(data)

    def _own(self, model: Any) -> Spelt | None:
        """A magic's `--model` is the name of the variable that holds the object."""
        is_variable = self.model.isidentifier() and self.model != "auto"
        return None if model is None else Spelt(model, self.model if is_variable else "model")

    def _columns(self, frame: pd.DataFrame | None) -> list[str] | None:
        used = columns.in_use("inputs", self.inputs, self._given(*ROLES), frame)
        if self.by is None:
            return used
        by = self.by if frame is None else str(find_column("by", self.by, frame.columns))
        return used and [*used, by]

    def _labels(self) -> list[str]:
        as_classes = self.task == Classes.task or self.positive or self._is_logistic
        return [name for name in (self.by, self.target if as_classes else None) if name]

    @property
    def _is_logistic(self) -> bool:
        return self.model.casefold() == "logistic"

    def _plan(self, table: Spelt, own: Spelt | None) -> Matched:
        data = self._data(table)
        if own is None and not is_reference(self.model):
            model, notes = self._named_model(data)
        else:
            given = own or load_reference("model", self.model)
            model, notes = models.own_model(given, self.complexity, self.sweep), []
        named = data.named | self._given("population", "holdout", "replicates", "confidence")
        named |= self._given("threshold", "metric")
        if self.metric is not None and is_reference(self.metric):
            named["metric"] = load_reference("metric", self.metric)
        if data.by is not None:
            named["by"] = data.by
        values = (model, data.table, data.target)
        call = Call(public(self.analysis), values, named | {"rng": self.seed})
        return Matched(call, data.notes + notes)

    def _named_model(self, data: _Data) -> tuple[Spelt, list[str]]:
        self.check()
        named = data.named | {"missing": self.missing}
        if self._is_logistic and self.task == "auto":
            named["task"] = Classes.task
        sample = prepare(data.table.value, data.target, **named)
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
            inputs, notes = columns.usable_inputs(frame, roles.values(), self.missing == "drop")
        by = None if self.by is None else find_column("by", self.by, frame.columns)
        # In the table's order, so that the order of --inputs cannot change the result.
        used = [name for name in frame.columns if name in {*inputs, *roles.values(), by}]
        target = roles.pop("target")
        if target in roles.values():
            raise InputError(f"target={target!r} is also groups or time. Give another column.")
        named = roles | self._given("task", "missing")
        if by is not None:  # the table alone no longer shows whether that column is an input
            named["inputs"] = [name for name in used if name in inputs]
        if self.positive is not None:
            named["positive"] = _label(self.positive, frame[target])
        return _Data(narrowed(table, used), target, named, by, notes)


def _label(written: str, target: pd.Series) -> Any:
    """`1` is the label 1.0 of a column of numbers, and `true` the label True."""
    if holds_numbers(target):
        return kinds.as_number(written)
    labels = [str(label) for label in target.dropna().unique()]
    alike = [label for label in labels if label.casefold() == written.casefold()]
    return alike[0] if len(alike) == 1 else written

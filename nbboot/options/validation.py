"""A validation run: `nbboot report`, `%validate`, a batch's run, or validation.ipynb."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nbboot.analyses.options import (
    Control,
    DataOptions,
    MetricOptions,
    ValidationOptions,
    column,
    declared,
    option,
    switch,
)
from nbboot.checks import arguments
from nbboot.checks.arguments import find_column
from nbboot.checks.columns import holds_numbers
from nbboot.data.formula import read_formula
from nbboot.data.layout import as_frame
from nbboot.data.prepare import Columns, prepare
from nbboot.errors import InputError
from nbboot.options import columns, models
from nbboot.options.call import Expression
from nbboot.options.run import Plan, Run
from nbboot.options.user_code import is_reference, load_reference, split_reference
from nbboot.outcomes.classes import Classes
from nbboot.tables.strings import read_text
from nbboot.words.language import N_

# The options whose column is then no input.
ROLES = (
    "target",
    *(name for name, about in declared(DataOptions).items() if about.kind is arguments.column),
)
# Those that list columns.
LISTS = tuple(
    name
    for name, about in declared(DataOptions).items()
    if about.names_columns and name not in ROLES
)


@dataclass(frozen=True)
class _Data:
    """The table, and the arguments that name its columns.

    `named` holds the arguments that `prepare` shares with the analysis, unless at their defaults.
    """

    table: Expression
    target: Hashable
    named: dict[str, Any]
    by: Hashable | None


@dataclass(frozen=True, kw_only=True)
class ModelRun(DataOptions, MetricOptions, Run):
    """What a validation and a comparison share."""

    target: str | None = column("The column to predict.", Control(N_("Target")))
    no_groups: bool = switch(
        "The rows are independent, even where they seem to share a subject.",
        control=Control(N_("Rows are independent")),
    )

    def __post_init__(self) -> None:
        groups: object = self.groups
        if groups is False:  # as in Python; a batch file or a notebook may say so too
            vars(self).update(groups=None, no_groups=True)
        super().__post_init__()
        if self.formula is not None:
            read_formula(self.formula)
        if self.groups and self.no_groups:
            raise InputError(f"groups={self.groups!r} does not go with --no-groups. Give one.")


@dataclass(frozen=True, kw_only=True)
class ValidationRun(ValidationOptions, ModelRun):
    analysis = "validate"
    subcommand = "report"
    notebook_name = "validation.ipynb"

    model: str = option(
        arguments.text,
        "NAME",
        f"The model: {', '.join(models.NAMES)} or module:object.",
        "auto",
        control=Control(N_("Family"), {name: name.title() for name in models.NAMES}),
    )
    complexity: str | None = option(
        models.written_levels,
        "LEVELS",
        "The levels to choose from, such as 1..8 or 1,2,4.",
        control=Control(N_("Levels"), hint=N_("such as 1..8")),
    )
    sweep: str | None = option(
        arguments.text, "PARAM", "The parameter of your own model that --complexity sets."
    )

    def check(self) -> None:
        self._require("target", "the column to predict")
        models.check_model(self.model, self.complexity, self.sweep)
        if self.metric is not None and is_reference(self.metric):
            split_reference("metric", self.metric)

    def check_table(self, frame: pd.DataFrame) -> None:
        if is_reference(self.model):
            self.columns(frame).check_follow_up()
        else:
            self._named_model(self._data(Expression(frame, "table")))

    def _columns(self, names: list[str]) -> list[str] | None:
        if self.formula is not None:
            return None
        used = columns.in_use("inputs", self.inputs, self.given(*ROLES), names)
        return used and [*used, *map(str, columns.by_role(self.given("by"), names).values())]

    def _labels(self) -> list[str]:
        as_classes = self.task == Classes.task or self.positive or self._is_logistic
        return ["by", "target"] if as_classes else ["by"]

    @property
    def _is_logistic(self) -> bool:
        return self.model.casefold() == "logistic"

    def _plan(self, table: Expression, own: Expression | None) -> Plan:
        data = self._data(table)
        if own is None and not is_reference(self.model):
            model, notes = self._named_model(data)
        else:
            given = own or load_reference("model", self.model)
            model, notes = models.own_model(given, self.complexity, self.sweep), []
        named = data.named | self.given(*declared(ValidationOptions, MetricOptions), "confidence")
        if self.metric is not None and is_reference(self.metric):
            named["metric"] = load_reference("metric", self.metric)
        if data.by is not None:
            named["by"] = data.by
        return Plan((model, data.table, data.target), named, notes)

    def _named_model(self, data: _Data) -> tuple[Expression, list[str]]:
        self.check()
        named: dict[str, Any] = data.named | {"missing": self.missing}
        if self._is_logistic and self.task == "auto":
            named["task"] = Classes.task
        sample = prepare(data.table.value, data.target, guess=True, read_text=read_text, **named)
        if self.formula is not None and self.model.casefold() == "auto":
            return models.linear_model(sample), []
        model, notes = models.named_model(self.model, self.complexity, sample)
        if self.model.casefold() != "forest":
            model.value.check(sample)
        return model, notes

    def columns(self, frame: pd.DataFrame) -> Columns:
        """What each column would be taken for by a built-in model."""
        data = self._data(Expression(frame, "table"))
        named = {name: one for name, one in data.named.items() if name not in ("task", "positive")}
        named["missing"] = self.missing
        return Columns.read(frame, data.target, read_text=read_text, **named)

    def _data(self, table: Expression) -> _Data:
        self._require("target", "the column to predict")
        names = table.value.columns.unique()
        roles = columns.by_role(self.given(*ROLES), names)
        named = self.given(*declared(DataOptions))
        for key, written in self.given(*LISTS).items():
            listed = columns.listed_columns(key, written, names, roles if key == "inputs" else {})
            # In the table's order, so that the order of --inputs cannot change the result.
            named[key] = [one for one in names if one in listed]
        by = None if self.by is None else find_column("by", self.by, names)
        target = roles.pop("target")
        for role, name in roles.items():
            if name == target:
                raise InputError(f"{role}={target!r} is also the target. Give another column.")
        named |= roles | ({"groups": False} if self.no_groups else {})
        if self.positive is not None:
            named["positive"] = _label(self.positive, as_frame(table.value[[target]])[target])
        return _Data(table, target, named, by)


def _label(written: str, target: pd.Series) -> Any:
    """`1` is the label 1.0 of a column of numbers, and `true` the label True."""
    if holds_numbers(target):
        return arguments.as_number(written)
    labels = [str(label) for label in target.dropna().unique()]
    alike = [label for label in labels if label.casefold() == written.casefold()]
    return alike[0] if len(alike) == 1 else written

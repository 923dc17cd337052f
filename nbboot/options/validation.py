"""A validation run: `nbboot report`, `%validate`, a batch's run, or validation.ipynb."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nbboot.analyses.options import (
    Control,
    DataOptions,
    MetricOptions,
    ValidationOptions,
    declared,
    option,
    switch,
)
from nbboot.checks import arguments
from nbboot.checks.arguments import find_column
from nbboot.checks.columns import holds_numbers
from nbboot.data.formula import read_formula
from nbboot.data.layout import as_frame
from nbboot.data.prepare import Columns, prepare, without_twins
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.options import columns, models
from nbboot.options.call import Expression, as_dict, public
from nbboot.options.run import Plan, Run
from nbboot.options.user_code import is_reference, load_reference, split_reference
from nbboot.outcomes.choose import IMPLIED, OUTCOMES, implied_task
from nbboot.results.targets import about_target, is_by_target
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
# Those that describe a column's values, and decide no role.
_OF_VALUES = ("task", "positive", "horizon", "order", "reference")


@dataclass(frozen=True)
class _Data:
    """The table, and the arguments that name its columns.

    `named` holds the arguments that `prepare` shares with the analysis, unless at their defaults.
    """

    table: Expression
    targets: list[Hashable]
    named: dict[str, Any]
    by: Hashable | None

    def each(self, **more: Any) -> dict[str, dict[str, Any]]:
        """For each target, its `y` and the other arguments of `prepare`."""
        named = {str(target): target for target in self.targets}
        if len(named) == 1:
            return {name: self.named | more | {"y": target} for name, target in named.items()}
        from nbboot.analyses.targets import own_arguments

        table = without_twins(self.table.value, self.targets)
        return own_arguments(table, self.named | more, named)


@dataclass(frozen=True, kw_only=True)
class ModelRun(DataOptions, MetricOptions, Run):
    """What a validation and a comparison share."""

    target: str | tuple[str, ...] | None = option(
        arguments.one_or_more,
        "COL",
        "The column to predict; repeat for several.",
        control=Control(N_("Target")),
        names_columns=True,
    )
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
            for found in self.each_columns(frame):
                found.check_follow_up()
        else:
            self._named_model(self._data(Expression(frame, "table")))

    def _columns(self, names: list[str]) -> list[str] | None:
        if self.formula is not None:
            return None
        used = columns.in_use("inputs", self.inputs, self.given(*ROLES), names)
        return used and [*used, *map(str, columns.by_role(self.given("by"), names).values())]

    def _labels(self) -> list[str]:
        is_alone = isinstance(self.target, str)
        kind = OUTCOMES.get(self._task(self.given(*IMPLIED) if is_alone else ()))
        is_named = kind is None and self.positive and is_alone
        is_labels = kind and not kind.is_quantity and not kind.columns
        return ["by", "target"] if is_named or is_labels else ["by"]

    def _task(self, given: Collection[str]) -> str:
        """As the `given` options and a built-in family settle it."""
        task, name = implied_task(self.task, given), self.model.casefold()
        return str(public(name.title()).value().task_for(task)) if name in models.FAMILIES else task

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
        y = data.targets if len(data.targets) > 1 else data.targets[0]
        return Plan((model, data.table, y), named, notes)

    def _named_model(self, data: _Data) -> tuple[Expression, list[str]]:
        self.check()
        if len(data.targets) > 1:
            is_by_target("good_enough", self.good_enough, list(map(str, data.targets)))
        chosen, notes = {}, []
        for name, named in data.each(missing=self.missing).items():
            named["task"] = self._task([key for key in named if named[key] is not None])
            with about_target(name) if len(data.targets) > 1 else nullcontext():
                sample = prepare(data.table.value, guess=True, read_text=read_text, **named)
                chosen[name], own = self._model_for(sample)
            notes += own
        first, *others = chosen.values()
        is_same = all(other.source == first.source for other in others)
        return first if is_same else as_dict(chosen), list(dict.fromkeys(notes))

    def _model_for(self, sample: Sample) -> tuple[Expression, list[str]]:
        if self.formula is not None and self.model.casefold() == "auto":
            return models.linear_model(sample), []
        model, notes = models.named_model(self.model, self.complexity, sample)
        if self.model.casefold() != "forest":
            model.value.check(sample)
        return model, notes

    def columns(self, frame: pd.DataFrame) -> Columns:
        """What each column would be taken for by a built-in model of the first target."""
        return next(self.each_columns(frame))

    def each_columns(self, frame: pd.DataFrame) -> Iterator[Columns]:
        for own in self._data(Expression(frame, "table")).each(missing=self.missing).values():
            named = {name: one for name, one in own.items() if name not in _OF_VALUES}
            yield Columns.read(frame, read_text=read_text, **named)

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
        targets = [roles.pop(role) for role in list(roles) if role.startswith("target")]
        for role, name in roles.items():
            if name in targets:
                raise InputError(f"{role}={name!r} is also the target. Give another column.")
        named |= roles | ({"groups": False} if self.no_groups else {})
        if self.positive is not None and not self.event and len(targets) == 1:
            named["positive"] = _label(self.positive, as_frame(table.value[targets]).iloc[:, 0])
        if self.reference:
            named["reference"] = dict(arguments.labels_by_name("reference", self.reference))
        if self.order:
            labels = (one for _, cells in table.value[targets].items() for one in cells.unique())
            named["order"] = list(columns.split_labels(self.order, labels))
        return _Data(table, targets, named, by)


def _label(written: str, target: pd.Series) -> Any:
    """`1` is the label 1.0 of a column of numbers, and `true` the label True."""
    if holds_numbers(target):
        return arguments.as_number(written)
    labels = [str(label) for label in target.dropna().unique()]
    alike = [label for label in labels if label.casefold() == written.casefold()]
    return alike[0] if len(alike) == 1 else written

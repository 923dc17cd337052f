"""The app's questions, and the run that their answers describe."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets
import pandas as pd

from nbboot.analyses.options import Control, Option
from nbboot.checks import arguments
from nbboot.jupyter import card
from nbboot.jupyter.app.source import Source
from nbboot.options.reading import Reading
from nbboot.options.validation import LISTS, ROLES, ValidationRun
from nbboot.words.language import N_, in_this_language
from nbboot.words.messages import say

_UNSET = [("", None)]
DECIDE_ROLES = (*ROLES, *LISTS, "formula", "no_groups", "missing", "more_targets")
_UNFOLDED = ("target", "model", "population")
_OF_THE_TARGET = ("task", "positive", "event", "horizon", "exposure", "order")
# One menu is the quickest way to pick one target, so any others get a list of their own.
_MORE_TARGETS = {
    "more_targets": Option(
        arguments.texts,
        None,
        "Further columns to predict, on the same folds.",
        control=Control(N_("More targets")),
        names_columns=True,
    )
}


def _widget(about: Option, control: Control) -> Any:
    shared: dict[str, Any] = {"description": say(control.label), "tooltip": about.summary}
    shared["style"] = {"description_width": "96px"}  # room for the longest label
    if control.menu:
        menu = [(say(label), value) for value, label in control.menu.items()]
        blank = _UNSET if about.default is None else []
        return widgets.Dropdown(options=[*blank, *menu], value=about.default, **shared)
    if about.kind in (arguments.column, arguments.one_or_more):
        return widgets.Dropdown(**shared)
    if about.names_columns:
        return widgets.SelectMultiple(rows=5, **shared)
    if about.kind is arguments.switch:
        return widgets.Checkbox(indent=False, layout={"width": "290px"}, **shared)  # as a box
    return widgets.Text(
        placeholder=control.hint and say(control.hint), continuous_update=False, **shared
    )


def _controls(options: dict[str, Option]) -> dict[str, Any]:
    return {name: _widget(about, about.control) for name, about in options.items() if about.control}


class ReaderForm:
    """What a file may leave in doubt. `changed` hears of each new answer."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.controls = _controls(Reading.options())
        self.row = _row(*self.controls.values())
        self._blank = {control: control.value for control in self.controls.values()}
        self._source: Source | None = None
        self._is_clearing = False
        for control in self._blank:
            control.observe(
                in_this_language(lambda _: None if self._is_clearing else changed()), "value"
            )

    def turn_to(self, source: Source | None) -> None:
        """The answers are about one file, and would misread the next."""
        if self._source not in (None, source):
            self._is_clearing = True
            for control, blank in self._blank.items():
                control.value = blank
            self._is_clearing = False
        self._source = source
        self.row.layout.display = "none" if source and not source.is_file else None

    def answers(self) -> dict[str, Any]:
        """Those that were given, as arguments of `read_table`."""
        answers = _answers(self.controls)
        reading = Reading.from_mapping(answers)
        return {name: getattr(reading, name) for name, answer in answers.items() if answer}


class Form:
    """A control for each option that declares one, filed under the option's name."""

    def __init__(self, read_again: Callable[[], None] = lambda: None) -> None:
        self.reader, options = ReaderForm(read_again), ValidationRun.options() | _MORE_TARGETS
        self._options = options
        own = _controls({name: options[name] for name in options if name not in Reading.options()})
        self.controls = own | self.reader.controls
        self.main = [own.pop(name) for name in _UNFOLDED]
        self.lists = {name: own.pop(name) for name in LISTS}
        of_target = _row(*(own.pop(name) for name in _OF_THE_TARGET))
        lists = _row(*self.lists.values(), own.pop("more_targets"))
        self.more = own.values()
        self._picked: dict[str, Any] = {}  # by the user, even where this table lacks the columns
        self._is_offering = False
        self._of_columns = {k: one for k, one in self.controls.items() if options[k].names_columns}
        for name, control in self._of_columns.items():
            control.observe(partial(self._remember, name), "value")
        hint = widgets.HTML(card.words([say("Pick no inputs to use every column that can serve.")]))
        rows = [lists, hint, of_target, _row(*self.more), self.reader.row]
        self.folded = widgets.Accordion([widgets.VBox(rows)])
        self._folded = {name: one for name, one in self.controls.items() if one not in self.main}
        for control in self._folded.values():
            control.observe(in_this_language(self._retitle), "value")
        self._retitle()

    def _retitle(self, _: Any = None) -> None:
        """No answer counts unseen."""
        labels = [
            self.controls[name].description
            for name, answer in _answers(self._folded).items()
            if answer not in (None, self._options[name].default)
        ]
        title = say("More options (in use: {labels})", labels=labels)
        self.folded.titles = [title if labels else say("More options")]

    def reveal(self, change: Any) -> None:
        """Unfold the controls that a problem names."""
        if self._folded.keys() & change.new:
            self.folded.selected_index = 0

    def unfolded(self) -> Any:
        return _row(*self.main)

    def _remember(self, name: str, change: Any) -> None:
        if not self._is_offering:
            self._picked[name] = change.new

    def offer(self, frame: pd.DataFrame) -> None:
        """List a table's columns, and pick again those that the user last picked."""
        names = list(dict.fromkeys(map(str, frame.columns)))
        self._is_offering = True
        for option, control in self._of_columns.items():
            usual = names[-1:] if option == "target" else []
            picked = [one for one in arguments.several(self._picked.get(option)) if one in names]
            if isinstance(control, widgets.SelectMultiple):
                control.options = names
                control.value = picked or usual
            else:
                control.options = ([] if usual else _UNSET) + [(name, name) for name in names]
                control.value = next(iter(picked or usual), None)
        self._is_offering = False

    def roles(self) -> ValidationRun:
        """A run with only the answers that decide the columns' roles."""
        return self._run({name: self.controls[name] for name in DECIDE_ROLES}, None)

    def run(self, table: str) -> ValidationRun:
        return self._run(self.controls, table)

    def _run(self, controls: dict[str, Any], table: str | None) -> ValidationRun:
        answers = _answers(controls)
        if more := answers.pop("more_targets"):
            answers["target"] = [*arguments.several(answers["target"]), *more]
        roles = [name for role in ROLES for name in arguments.several(answers[role])]
        for option, control in self.lists.items():
            overruled = [*roles, *(self.lists["exclude"].value if option == "inputs" else ())]
            answers[option] = [name for name in control.value if name not in overruled] or None
        return ValidationRun.from_mapping(answers | {"table": table})


def _row(*controls: Any) -> Any:
    """Unlike `board.row`, it keeps a control that has no options yet."""
    return widgets.HBox(controls, _dom_classes=["nbboot-controls"])


def _answers(controls: dict[str, Any]) -> dict[str, Any]:
    values = {name: control.value for name, control in controls.items()}
    typed = {
        name: values[name].strip() for name, w in controls.items() if isinstance(w, widgets.Text)
    }
    return {name: value or None for name, value in (values | typed).items()}


def reading_for(run: ValidationRun, names: list[str]) -> dict[str, Any]:
    """Where the run names all its columns, faults in the others do not count."""
    given = run.given(*(name for name, about in run.options().items() if about.names_columns))
    roles = [one for name in given if name not in LISTS for one in arguments.several(given[name])]
    listed = () if run.formula else run.inputs
    others = [name for name in names if name not in run.exclude or name == run.by]
    options = {
        "columns": [*listed, *roles] if listed else run.exclude and others,
        "time": run.time,
        "text": run.groups and [run.groups],
    }
    return {name: value for name, value in options.items() if value}

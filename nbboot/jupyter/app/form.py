"""The app's questions, and the run that their answers describe."""

from functools import partial
from typing import Any

import ipywidgets as widgets
import pandas as pd

from nbboot.charts import theme
from nbboot.jupyter import card
from nbboot.options import models
from nbboot.options.reading import Reading
from nbboot.options.run import POPULATIONS
from nbboot.options.validation import ROLES, ValidationRun

_UNSET = [("", None)]
_ABOUT_COLUMNS = (*ROLES, "inputs")


def _box(description: str, placeholder: str) -> Any:
    return widgets.Text(description=description, placeholder=placeholder, continuous_update=False)


class ReaderForm:
    """What a file may leave in doubt."""

    def __init__(self) -> None:
        marks = [("Point", "."), ("Comma", ",")]
        orders = [("Day first", "dmy"), ("Month first", "mdy")]
        self.controls = {
            "decimal": widgets.Dropdown(options=[*_UNSET, *marks], description="Decimal"),
            "date_order": widgets.Dropdown(options=[*_UNSET, *orders], description="Date order"),
            "sheet": _box("Sheet", "the first with a table"),
            "header_row": _box("Header row", "found by itself"),
            "keep_codes": widgets.Checkbox(description="Keep codes", indent=False),
        }
        for name, control in self.controls.items():
            control.tooltip = Reading.options()[name].help
        self.row = _row(*self.controls.values())

    def answers(self) -> dict[str, Any]:
        """Those that were given, as arguments of `read_table`."""
        answers = _answers(self.controls)
        reading = Reading.from_mapping(answers)
        return {name: getattr(reading, name) for name, answer in answers.items() if answer}


class Form:
    """Each control is filed under the name of its option, and has that option's help."""

    def __init__(self) -> None:
        families = [(name.title(), name) for name in models.NAMES]
        populations = [(theme.POPULATION_LABELS[name], name) for name in POPULATIONS]
        gaps = [("Keep rows with gaps", "keep"), ("Drop rows with gaps", "drop")]
        self.main = {
            "target": widgets.Dropdown(description="Target"),
            "model": widgets.Dropdown(options=families, description="Family"),
            "population": widgets.Dropdown(
                options=populations, value="model", description="Population"
            ),
        }
        self.more = {
            "groups": widgets.Dropdown(description="Groups"),
            "time": widgets.Dropdown(description="Time"),
            "missing": widgets.Dropdown(options=gaps, description="Missing"),
            "complexity": _box("Levels", "such as 1..8"),
            "holdout": _box("Holdout", "such as 0.3"),
            "replicates": _box("Resamples", "up to 500"),
            "seed": _box("Seed", "0"),
        }
        self.reader = ReaderForm()
        self.inputs = widgets.SelectMultiple(description="Inputs", rows=5)
        self.controls = self.main | self.more | self.reader.controls | {"inputs": self.inputs}
        for name, control in self.controls.items():
            control.tooltip = ValidationRun.options()[name].help
        self._picked: dict[str, Any] = {}  # by the user, even where this table lacks the columns
        self._is_offering = False
        for name in _ABOUT_COLUMNS:
            self.controls[name].observe(partial(self._remember, name), "value")

    def folded(self) -> Any:
        hint = widgets.HTML(card.words(["Pick no inputs to use every column that can serve."]))
        rows = [_row(self.inputs, hint), _row(*self.more.values()), self.reader.row]
        return widgets.Accordion([widgets.VBox(rows)], titles=["More options"])

    def unfolded(self) -> Any:
        return _row(*self.main.values())

    def _remember(self, name: str, change: Any) -> None:
        if not self._is_offering:
            self._picked[name] = change.new

    def offer(self, frame: pd.DataFrame) -> None:
        """List a table's columns, and pick again those that the user last picked."""
        names = list(dict.fromkeys(map(str, frame.columns)))
        self._is_offering = True
        for role in ROLES:
            control, picked = self.controls[role], self._picked.get(role)
            blank, usual = ([], next(reversed(names), None)) if role == "target" else (_UNSET, None)
            control.options = blank + [(name, name) for name in names]
            control.value = picked if picked in names else usual
        self.inputs.options = names
        self.inputs.value = [name for name in self._picked.get("inputs", ()) if name in names]
        self._is_offering = False

    def run(self, table: str) -> ValidationRun:
        answers = _answers(self.controls)
        roles = [answers[role] for role in ROLES]
        answers["inputs"] = [name for name in self.inputs.value if name not in roles] or None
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


def reading_for(run: ValidationRun) -> dict[str, Any]:
    """Where the run names all its columns, faults in the others do not count."""
    roles = [name for role in ROLES if (name := getattr(run, role))]
    options = {
        "columns": run.inputs and [*run.inputs, *roles],
        "time": run.time,
        "text": run.groups and [run.groups],
    }
    return {name: value for name, value in options.items() if value}

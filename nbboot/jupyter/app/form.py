"""The app's questions, and the run that their answers describe."""

from typing import Any

import ipywidgets as widgets
import pandas as pd

from nbboot.charts import theme
from nbboot.jupyter import board, card
from nbboot.options import models
from nbboot.options.reading import READER_OPTIONS
from nbboot.options.run import POPULATIONS
from nbboot.options.validation import ValidationRun

_UNSET = [("", None)]


def _box(description: str, placeholder: str) -> Any:
    return widgets.Text(description=description, placeholder=placeholder, continuous_update=False)


class Form:
    """Each control is filed under the name of its option, and has that option's help."""

    def __init__(self) -> None:
        families = [(name.title(), name) for name in models.NAMES]
        populations = [(theme.POPULATION_LABELS[name], name) for name in POPULATIONS]
        orders = [("Day first", "dmy"), ("Month first", "mdy")]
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
            "complexity": _box("Levels", "such as 1..8"),
            "holdout": _box("Holdout", "such as 0.3"),
            "replicates": _box("Resamples", "500"),
            "seed": _box("Seed", "0"),
        }
        self.reader = {
            "decimal": widgets.Dropdown(
                options=[*_UNSET, ("Point", "."), ("Comma", ",")], description="Decimal"
            ),
            "date_order": widgets.Dropdown(options=[*_UNSET, *orders], description="Date order"),
            "sheet": _box("Sheet", "the first with a table"),
            "header_row": _box("Header row", "found by itself"),
        }
        self.inputs = widgets.SelectMultiple(description="Inputs", rows=5)
        self.controls = self.main | self.more | self.reader | {"inputs": self.inputs}
        for name, control in self.controls.items():
            control.tooltip = ValidationRun.options()[name].help

    def folded(self) -> Any:
        hint = widgets.HTML(card.words(["Pick none to use every column that can serve."]))
        rows = [board.row(*self.reader.values()), widgets.HBox([self.inputs, hint])]
        options = widgets.HBox(list(self.more.values()), _dom_classes=["nbboot-controls"])
        return widgets.Accordion([widgets.VBox([options, *rows])], titles=["More options"])

    def offer(self, frame: pd.DataFrame | None) -> None:
        """List a table's columns, keeping the answers that still apply."""
        names = [] if frame is None else [str(name) for name in frame.columns]
        for role in ("target", "groups", "time"):
            control = self.controls[role]
            earlier, usual = control.value, names[-1] if names and role == "target" else None
            control.options = _UNSET * (role != "target") + [(name, name) for name in names]
            control.value = earlier if earlier in names else usual
        chosen = [name for name in self.inputs.value if name in names]
        self.inputs.options = names
        self.inputs.value = chosen

    def run(self, table: str) -> ValidationRun:
        answers = {name: control.value or None for name, control in self.controls.items()}
        roles = [answers[role] for role in ("target", "groups", "time")]
        answers["inputs"] = [name for name in self.inputs.value if name not in roles] or None
        return ValidationRun.from_mapping(answers | {"table": table})

    def reading(self) -> dict[str, Any]:
        """The arguments of `read_table`."""
        answers = {name: self.reader[name].value or None for name in READER_OPTIONS}
        run = ValidationRun.from_mapping(answers)
        return {name: getattr(run, name) for name in READER_OPTIONS if answers[name]}


def reading_for(run: ValidationRun) -> dict[str, Any]:
    """Where the run names all its columns, faults in the others do not count."""
    roles = {role: name for role in ("target", "groups", "time") if (name := getattr(run, role))}
    used = {"columns": [*run.inputs, *roles.values()]} if run.inputs else {}
    return used | ({"time": run.time} if run.time else {})

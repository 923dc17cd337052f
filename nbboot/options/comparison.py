"""A comparison run: `nbboot compare`. Each model meets the table as it would in a report."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.errors import InputError
from nbboot.options import kinds, models
from nbboot.options.call import Call, Spelt, public
from nbboot.options.columns import split_names
from nbboot.options.option import Option, option
from nbboot.options.run import Matched, Progress, Run
from nbboot.options.user_code import is_reference, split_reference
from nbboot.options.validation import ValidationRun

# It runs no notebook. `nbboot send` mails the page.
_NOT_OFFERED = ("notebook", "email", "eml")


def _as_in_report(name: str) -> Any:
    about = ValidationRun.options()[name]
    return option(about.kind, about.metavar, about.help, ValidationRun.defaults()[name])


@dataclass(frozen=True, kw_only=True)
class ComparisonRun(Run):
    analysis = subcommand = "compare"

    target: str | None = _as_in_report("target")
    model: tuple[str, ...] = option(
        kinds.texts, "NAME", f"Two or more of {', '.join(models.NAMES)} or module:object.", ()
    )
    inputs: tuple[str, ...] = _as_in_report("inputs")
    missing: str = _as_in_report("missing")
    groups: str | None = _as_in_report("groups")
    time: str | None = _as_in_report("time")
    task: str = _as_in_report("task")
    positive: str | None = _as_in_report("positive")
    threshold: float = _as_in_report("threshold")
    metric: str | None = _as_in_report("metric")
    output: str | None = option(kinds.path, "FILE", "The page.", scope="delivery")

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {
            name: about for name, about in super().options().items() if name not in _NOT_OFFERED
        }

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {
            name: value for name, value in super().defaults().items() if name not in _NOT_OFFERED
        }

    def call(self, frame: Any, *, progress: Progress = None) -> xr.Dataset:
        """Compare the models on `frame`."""
        self.check()
        return self._result(frame, progress, None)

    def check(self) -> None:
        self._require("target", "the column to predict")
        for report in self._reports():
            report.check()
        names = split_names(self.model)
        if len(names) < 2:
            raise InputError(
                f"A comparison needs two or more models, and was given {len(names) or 'none'}. "
                "Give --model for each, such as --model auto --model forest. For one model alone, "
                "use nbboot report."
            )
        uses = Counter(map(_identity, names))
        if twice := [name for name in names if uses[_identity(name)] > 1]:
            raise InputError(f"model={twice[0]!r} is given more than once. Name each model once.")

    def check_table(self, frame: pd.DataFrame) -> None:
        for report in self._reports():
            report.check_table(frame)

    def _reports(self) -> list[ValidationRun]:
        """The run of `nbboot report` for each model."""
        shared = {name: getattr(self, name) for name in self.options() if name != "model"}
        return [ValidationRun(**shared, model=name) for name in split_names(self.model)]

    def _columns(self, frame: pd.DataFrame | None) -> list[str] | None:
        return self._reports()[0]._columns(frame)

    def _labels(self) -> list[str]:
        return list(dict.fromkeys(name for report in self._reports() for name in report._labels()))

    def _plan(self, table: Spelt, own: Spelt | None) -> Matched:
        from nbboot.models.user.adapter import as_family

        plans = {report.model: report._plan(table, None) for report in self._reports()}
        chosen: dict[str, Spelt] = {name: plan.call.values[0] for name, plan in plans.items()}
        # One classifier makes the target classes, and so decides what `auto` and `forest` are.
        for model in chosen.values():
            if (task := as_family(model.value).task_for(self.task)) != self.task:
                return replace(self, task=task)._plan(table, own)
        entries = ", ".join(f"{name!r}: {model.source}" for name, model in chosen.items())
        together = Spelt(
            {name: model.value for name, model in chosen.items()},
            f"{{{entries}}}",
            tuple(module for model in chosen.values() for module in model.modules),
        )
        first = next(iter(plans.values())).call
        call = Call(public(self.analysis), (together, *first.values[1:]), first.named)
        notes = dict.fromkeys(note for plan in plans.values() for note in plan.notes)
        return Matched(call, list(notes))


def _identity(model: str) -> object:
    return split_reference("model", model) if is_reference(model) else model.casefold()

"""A comparison run: `nbboot compare`. Each model meets the table as it would in a report."""

from collections import Counter
from dataclasses import dataclass, replace

import pandas as pd

from nbboot.analyses.options import Option, option
from nbboot.checks import arguments
from nbboot.errors import InputError
from nbboot.options import models
from nbboot.options.call import Expression, as_dict, public
from nbboot.options.columns import split_names
from nbboot.options.run import Plan
from nbboot.options.user_code import is_reference, split_reference
from nbboot.options.validation import ModelRun, ValidationRun

# It runs no notebook. `nbboot send` mails the page.
_NOT_OFFERED = ("notebook", "email", "eml")


@dataclass(frozen=True, kw_only=True)
class ComparisonRun(ModelRun):
    analysis = subcommand = "compare"

    model: tuple[str, ...] = option(
        arguments.texts, "NAME", f"Two or more of {', '.join(models.NAMES)} or module:object.", ()
    )
    output: str | None = option(arguments.path, "FILE", "The page.", scope="delivery")

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {
            name: about for name, about in super().options().items() if name not in _NOT_OFFERED
        }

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

    def _columns(self, names: list[str]) -> list[str] | None:
        return self._reports()[0]._columns(names)

    def _labels(self) -> list[str]:
        return list(dict.fromkeys(name for report in self._reports() for name in report._labels()))

    def _plan(self, table: Expression, own: Expression | None) -> Plan:
        from nbboot.models.user.adapter import as_family

        self.check()
        plans = {report.model: report._plan(table, None) for report in self._reports()}
        chosen: dict[str, Expression] = {name: plan.values[0] for name, plan in plans.items()}
        if self.formula is not None:  # here "auto" is the rival of the model that was specified
            chosen |= {name: public("Auto")() for name in chosen if name.casefold() == "auto"}
        # One classifier makes the target classes, and so decides what `auto` and `forest` are.
        # A dict has a model for each target, which follows that target's kind.
        for model in (one for one in chosen.values() if not isinstance(one.value, dict)):
            if (task := as_family(model.value).task_for(self.task)) != self.task:
                return replace(self, task=task)._plan(table, own)
        first = next(iter(plans.values()))
        notes = dict.fromkeys(note for plan in plans.values() for note in plan.notes)
        return Plan((as_dict(chosen), *first.values[1:]), first.named, list(notes))


def _identity(model: str) -> object:
    return split_reference("model", model) if is_reference(model) else model.casefold()

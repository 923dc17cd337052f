"""A bootstrap run: `nbboot bootstrap`, `%bootstrap`, a batch's run, or bootstrap.ipynb."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from nbboot.analyses.options import StatisticOptions, declared, option
from nbboot.checks import arguments
from nbboot.checks.arguments import one_of
from nbboot.errors import InputError
from nbboot.options import columns
from nbboot.options.call import Expression, public
from nbboot.options.run import Plan, Run, narrowed
from nbboot.options.user_code import is_reference, load_reference, split_reference
from nbboot.stats.bootstrap.statistics import STATISTICS

ROLES = [
    name for name, about in declared(StatisticOptions).items() if about.kind is arguments.column
]
# An option that shapes a population: that population, and its argument.
SHAPES = {
    "size": ("nonparametric", "size"),
    "distribution": ("parametric", "family"),
    "bandwidth": ("smoothed", "bandwidth"),
}


@dataclass(frozen=True, kw_only=True)
class BootstrapRun(StatisticOptions, Run):
    analysis = "bootstrap"
    subcommand = "bootstrap"
    notebook_name = "bootstrap.ipynb"

    column: tuple[str, ...] = option(
        arguments.texts, "COL", "The column to resample; A,B for corr, ratio or difference.", ()
    )
    statistic: str = option(
        arguments.text,
        "NAME",
        f"The statistic: {', '.join(STATISTICS)} or module:function.",
        "mean",
    )
    size: int | None = option(
        arguments.count, "N", "Nonparametric: the size of a finite population."
    )
    distribution: str | None = option(
        arguments.text, "NAME", "Parametric: a family of scipy.stats, by default norm."
    )
    bandwidth: float | None = option(
        arguments.amount, "H", "Smoothed: the added noise, in standard deviations."
    )

    def check(self) -> None:
        self._population()
        if is_reference(self.statistic):
            split_reference("statistic", self.statistic)
        else:
            one_of("statistic", self.statistic, STATISTICS)

    def check_table(self, frame: pd.DataFrame) -> None:
        self._data(Expression(frame, "table"))

    def _columns(self, names: list[str]) -> list[str] | None:
        return columns.in_use("column", self.column, self.given(*ROLES), names)

    def _plan(self, table: Expression, own: Expression | None) -> Plan:
        data, roles, dropped = self._data(table)
        if own is None and is_reference(self.statistic):
            own = load_reference("statistic", self.statistic)
        named = self.given(*declared(StatisticOptions), "confidence") | self._population() | roles
        values = (data, own or self._named(data.value, roles))
        return Plan(values, named | {"side_by_side": True}, [], {"rows_dropped": dropped})

    def _named(self, data: Any, roles: dict[str, Any]) -> str:
        """A spreadsheet writes yes and no as 1 and 0 too, and the mean of those is a share."""
        values = pd.DataFrame(data).drop(columns=list(roles.values()))
        is_binary = values.shape[1] == 1 and set(values.iloc[:, 0].unique()) <= {0, 1}
        if self.statistic == "mean" and is_binary and not self.given("population"):
            return "share"
        return self.statistic

    def _population(self) -> dict[str, Any]:
        shape = {}
        for name, value in self.given(*SHAPES).items():
            population, argument = SHAPES[name]
            if population != self.population:
                raise InputError(
                    f"{name}={value!r} only applies to population={population!r}, and "
                    f"population={self.population!r}. Change one, or leave {name} out."
                )
            shape[argument] = value
        if not shape:
            return {}
        return {"population": public(self.population.title())(**shape)}

    def _data(self, table: Expression) -> tuple[Expression, dict[str, Any], int]:
        """The complete rows of the run's columns, the side columns, and the rows dropped."""
        frame = table.value
        roles = columns.by_role(self.given(*ROLES), frame.columns)
        others = [name for name in frame.columns if name not in roles.values()]
        if len(others) != 1:
            self._require("column", "the column to resample")
        chosen = columns.listed_columns("column", self.column, frame.columns, roles) or others
        data = narrowed(table, list(dict.fromkeys([*chosen, *roles.values()])))
        dropped = int(data.value.isna().any(axis=1).sum())
        if len(chosen) == 1 and not roles:
            data = Expression(frame[chosen[0]], f"{table.source}[{chosen[0]!r}]")
        if dropped:
            data = Expression(data.value.dropna(), f"{data.source}.dropna()")
        return data, roles, dropped

"""A bootstrap run: `nbboot bootstrap`, `%bootstrap`, a batch's run, or bootstrap.ipynb."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.checks.arguments import one_of
from nbboot.errors import InputError
from nbboot.options import columns, kinds
from nbboot.options.call import Call, Spelt, public
from nbboot.options.option import option
from nbboot.options.run import POPULATIONS, Matched, Progress, Run, narrowed
from nbboot.options.user_code import is_reference, load_reference, split_reference
from nbboot.stats.bootstrap.statistics import STATISTICS

ROLES = ("by", "strata", "groups")
# An option that shapes a population: that population, and its argument.
SHAPES = {
    "size": ("nonparametric", "size"),
    "distribution": ("parametric", "family"),
    "bandwidth": ("smoothed", "bandwidth"),
}


@dataclass(frozen=True, kw_only=True)
class BootstrapRun(Run):
    analysis = "bootstrap"
    subcommand = "bootstrap"
    notebook_name = "bootstrap.ipynb"

    column: tuple[str, ...] = option(
        kinds.texts, "COL", "The column to resample; A,B for corr or ratio.", ()
    )
    statistic: str = option(
        kinds.text, "NAME", f"{', '.join(STATISTICS)} or module:function.", "mean"
    )
    by: str | None = option(kinds.text, "COL", "Give the difference between its two groups.")
    positive: str | None = option(kinds.text, "LABEL", "The label that a share counts.")
    population: str = option(
        kinds.choice(*POPULATIONS),
        "NAME",
        f"To resample from: {', '.join(POPULATIONS)}.",
        "nonparametric",
    )
    size: int | None = option(kinds.count, "N", "Nonparametric: the size of a finite population.")
    distribution: str | None = option(kinds.text, "NAME", "Parametric: a family of scipy.stats.")
    bandwidth: float | None = option(kinds.amount, "H", "Smoothed: in standard deviations.")
    strata: str | None = option(kinds.text, "COL", "Resample within each stratum.")
    groups: str | None = option(kinds.text, "COL", "Resample whole groups.")
    block: float | None = option(kinds.amount, "ROWS", "Resample blocks of this mean length.")
    replicates: int | str = option(
        kinds.replicates_or_exact, "B", "Resamples, or exact for every possible one.", 2000
    )

    def call(self, frame: Any, *, progress: Progress = None, statistic: Any = None) -> xr.Dataset:
        """Bootstrap `frame`. A `statistic` function takes the place of the option."""
        return self._result(frame, progress, self._own(statistic))

    def python(self, frame: Any, *, source: str = "table", statistic: Any = None) -> str:
        """The line that repeats `call`, where the expression `source` gives `frame`."""
        return self._line(frame, source, self._own(statistic))

    def check(self) -> None:
        self._population()
        if is_reference(self.statistic):
            split_reference("statistic", self.statistic)
        else:
            one_of("statistic", self.statistic, STATISTICS)

    def check_table(self, frame: pd.DataFrame) -> None:
        self._data(Spelt(frame, "table"))

    def _own(self, statistic: Any) -> Spelt | None:
        is_variable = self.statistic.isidentifier() and self.statistic != "mean"
        source = self.statistic if is_variable else "statistic"
        return None if statistic is None else Spelt(statistic, source)

    def _columns(self, frame: pd.DataFrame | None) -> list[str] | None:
        return columns.in_use("column", self.column, self._given(*ROLES), frame)

    def _plan(self, table: Spelt, own: Spelt | None) -> Matched:
        data, roles, dropped = self._data(table)
        if own is None and is_reference(self.statistic):
            own = load_reference("statistic", self.statistic)
        named = self._population() | roles
        named |= self._given("positive", "block", "replicates", "confidence")
        named |= {"side_by_side": True, "rng": self.seed}
        call = Call(public(self.analysis), (data, own or self._named(data.value, roles)), named)
        return Matched(call, [], {"rows_dropped": dropped})

    def _named(self, data: Any, roles: dict[str, Any]) -> str:
        """A spreadsheet writes yes and no as 1 and 0 too, and the mean of those is a share."""
        values = pd.DataFrame(data).drop(columns=list(roles.values()))
        is_binary = values.shape[1] == 1 and set(values.iloc[:, 0].unique()) <= {0, 1}
        if self.statistic == "mean" and is_binary and not self._given("population"):
            return "share"
        return self.statistic

    def _population(self) -> dict[str, Any]:
        shape = {}
        for name, value in self._given(*SHAPES).items():
            population, argument = SHAPES[name]
            if population != self.population:
                raise InputError(
                    f"{name}={value!r} only applies to population={population!r}, and "
                    f"population={self.population!r}. Change one, or leave {name} out."
                )
            shape[argument] = value
        if not shape:
            return self._given("population")
        return {"population": public(self.population.title())(**shape)}

    def _data(self, table: Spelt) -> tuple[Spelt, dict[str, Any], int]:
        """The complete rows of the run's columns, the side columns, and the rows dropped."""
        frame = table.value
        roles = columns.by_role(self._given(*ROLES), frame)
        others = [name for name in frame.columns if name not in roles.values()]
        if len(others) != 1:
            self._require("column", "the column to resample")
        chosen = columns.listed_columns("column", self.column, frame, roles) or others
        data = narrowed(table, list(dict.fromkeys([*chosen, *roles.values()])))
        dropped = int(data.value.isna().any(axis=1).sum())
        if len(chosen) == 1 and not roles:
            data = Spelt(frame[chosen[0]], f"{table.source}[{chosen[0]!r}]")
        if dropped:
            data = Spelt(data.value.dropna(), f"{data.source}.dropna()")
        return data, roles, dropped

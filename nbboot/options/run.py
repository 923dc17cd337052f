"""What validation runs and bootstrap runs share."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import click
import pandas as pd
import xarray as xr

from nbboot.analyses.options import Control, RunOptions, option
from nbboot.checks import arguments
from nbboot.data.layout import as_frame
from nbboot.errors import InputError
from nbboot.options.call import Call, Expression
from nbboot.options.option import flag_name
from nbboot.options.reading import Reading
from nbboot.results.schema import add_facts

Progress = bool | Callable[[int, int], None] | None


@dataclass(frozen=True)
class Plan:
    """A run matched to its table: the call, what was assumed, and facts to record."""

    call: Call
    notes: list[str]
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Run(RunOptions, Reading, ABC):
    """An analysis of one table, and the report that comes of it."""

    analysis: ClassVar[str]
    subcommand: ClassVar[str]
    notebook_name: ClassVar[str]

    table: str | None = option(arguments.path, "TABLE", "A CSV, TSV or Excel file.")
    seed: int = option(
        arguments.seed,
        "S",
        "The seed; one seed and one table give one report.",
        0,
        control=Control("Seed", hint="0"),
    )
    title: str | None = option(arguments.text, "TEXT", "The page's heading.")
    show_rows: bool = option(
        arguments.switch, None, "Show single rows and small groups on the page.", False
    )
    scheduler: str | None = option(
        arguments.text,
        "ADDRESS",
        "A Dask scheduler, on whose cluster the fits run.",
        scope="machine",
    )
    static: bool = option(
        arguments.switch, None, "A small page without scripts.", False, scope="delivery"
    )
    notebook: str | None = option(
        arguments.path, "FILE", "Run your own copy of the report notebook.", scope="delivery"
    )
    output: str | None = option(
        arguments.path,
        "FILE",
        "The page, or its folder; the .nc and .ipynb go beside it.",
        scope="delivery",
    )
    email: tuple[str, ...] = option(
        arguments.texts,
        "ADDRESS",
        "Mail the report; repeat for more addresses.",
        (),
        scope="delivery",
    )
    eml: str | None = option(
        arguments.path, "FILE", "Write the mail as a draft instead of sending it.", scope="delivery"
    )
    json: bool = option(arguments.switch, None, "Print one JSON object.", False, scope="delivery")

    @classmethod
    def from_args(cls, args: Sequence[str]) -> Self:
        """From the words that follow `nbboot report` or `nbboot bootstrap`."""
        command = click.Command(cls.subcommand, params=cls.flags(), add_help_option=False)
        try:
            return cls.from_mapping(command.make_context(cls.subcommand, list(args)).params)
        except click.UsageError as error:
            raise InputError(error.format_message()) from None

    def parameters(self) -> dict[str, Any]:
        """For papermill, which would turn a tuple into a string."""
        names = [name for name, about in self.options().items() if about.scope != "delivery"]
        values = {name: getattr(self, name) for name in names}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}

    def command(self) -> str:
        """The shell command that repeats the page. It names no address and no outside folder."""
        table = _shareable(self.table or "TABLE")
        words = ["nbboot", self.subcommand, f"./{table}" if table.startswith("-") else table]
        for name, value in self.given(*self.options()).items():
            if name != "table" and self.options()[name].scope == "page":
                words += _words(flag_name(name), value)
        words += ["--static"] if self.static else []
        words += ["--notebook", _shareable(self.notebook)] if self.notebook else []
        return shlex.join(words)

    def read(self) -> pd.DataFrame:
        """The table. Where the run names all its columns, faults in the others do not count."""
        if self.table is None:
            raise InputError("table is missing. Give the path of a CSV, TSV or Excel file.")
        text = [*self.given("groups", "strata").values()]
        time = self.given("time").get("time")
        read = partial(self.read_file, self.table, time=time, text=text, labels=self._labels())
        try:
            return read(columns=self._columns(None))
        except InputError:
            # Only the header tells which option is misspelt, or that a comma is part of a name.
            columns = self._columns(self.read_file(self.table, columns=[]))
        return read(columns=columns)

    @abstractmethod
    def check(self) -> None:
        """Refuse what is wrong whatever the table holds."""

    @abstractmethod
    def check_table(self, frame: pd.DataFrame) -> None:
        """Refuse what is wrong with this table, without running the user's code."""

    @abstractmethod
    def _columns(self, frame: pd.DataFrame | None) -> list[str] | None:
        """The columns in use, or None for all. Given the table, their names are checked."""

    @abstractmethod
    def _plan(self, table: Expression, own: Expression | None) -> Plan:
        """`own` is a model or statistic that was given as an object."""

    def _labels(self) -> list[str]:
        """The columns, beyond groups and strata, whose values are told apart and not measured."""
        return []

    def _line(self, frame: Any, source: str, own: Expression | None) -> str:
        return self._plan(_as_table(frame, source), own).call.line

    def _result(self, frame: Any, progress: Progress, own: Expression | None) -> xr.Dataset:
        is_variable = self.table and self.table.isidentifier() and not Path(self.table).is_file()
        plan = self._plan(_as_table(frame, str(self.table) if is_variable else "table"), own)
        with self._workers():
            unwritten = {"progress": progress} | self.given("n_jobs", "checkpoint")
            ds: xr.Dataset = plan.call.result(unwritten).value
        notes = [*getattr(frame, "attrs", {}).get("notes", ()), *plan.notes]
        source = {"table": self.table and Path(self.table).name, "notes": notes}
        # No shell command repeats a run on a table or a model that only exists in a session.
        in_session = is_variable or not self.table or (own and not self.notebook)
        command = plan.call.line if in_session else self.command()
        add_facts(ds, source=source | {"command": command}, **plan.facts)
        return ds

    def _workers(self) -> AbstractContextManager[Any]:
        if self.scheduler is None:
            return nullcontext()
        from nbboot.engine.dask_workers import on_cluster

        return on_cluster(self.scheduler)


def narrowed(table: Expression, columns: list[Any]) -> Expression:
    if list(table.value.columns) == columns:
        return table
    return Expression(table.value[columns], f"{table.source}[{columns!r}]")


def _as_table(frame: Any, source: str) -> Expression:
    return Expression(as_frame(frame, "table"), source)


def _shareable(path: str) -> str:
    inside = not (Path(path).anchor or path.startswith("~") or ".." in Path(path).parts)
    return path if inside else Path(path).name


def _words(flag: str, value: Any) -> list[str]:
    if value is True:
        return [flag]
    if not isinstance(value, tuple):
        return [flag, str(value)]
    items = value if any("," in item for item in value) else [",".join(value)]
    return [word for item in items for word in (flag, item)]

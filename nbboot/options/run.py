"""What validation runs and bootstrap runs share."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import click
import pandas as pd

from nbboot.analyses.options import Control, RunOptions, option, switch
from nbboot.checks import arguments
from nbboot.data.layout import as_frame
from nbboot.engine.spare import on_spare_cores
from nbboot.errors import InputError
from nbboot.options import demos
from nbboot.options.call import Expression, public
from nbboot.options.columns import by_role, listed_columns
from nbboot.options.option import export_option
from nbboot.options.reading import Reading
from nbboot.options.user_code import is_reference
from nbboot.relay import under_command
from nbboot.results.schema import Results, add_facts
from nbboot.words.language import N_
from nbboot.words.notes import stored

Progress = bool | Callable[[int, int], None] | None


@dataclass(frozen=True)
class Plan:
    """A run matched to its table: the arguments, what was assumed, and facts to record."""

    values: tuple[Any, ...]
    named: dict[str, Any]
    notes: list[str]
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Run(RunOptions, Reading, ABC):
    """An analysis of one table, and the report that comes of it."""

    analysis: ClassVar[str]
    subcommand: ClassVar[str]
    notebook_name: ClassVar[str]

    table: str | None = option(
        arguments.path, "TABLE", "A CSV, Excel, SPSS, Stata, SAS or Parquet file."
    )
    seed: int = option(
        arguments.seed,
        "S",
        "The seed; one seed and one table give one report.",
        0,
        control=Control(N_("Seed"), hint="0"),
    )
    title: str | None = option(arguments.text, "TEXT", "The page's heading.")
    show_rows: bool = switch("Show single rows and small groups on the page.")
    scheduler: str | None = option(
        arguments.text,
        "ADDRESS",
        "A Dask scheduler, on whose cluster the fits run.",
        scope="machine",
    )
    static: bool = switch("A small page without scripts.", scope="delivery")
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
    export: str | None = export_option()
    json: bool = switch("Print one JSON object.", scope="delivery")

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
        words += self.page_flags()
        words += ["--static"] if self.static else []
        words += ["--notebook", _shareable(self.notebook)] if self.notebook else []
        return shlex.join(words)

    def read(self) -> pd.DataFrame:
        """The table. Where the run names all its columns, faults in the others do not count."""
        if self.table is None:
            raise InputError("table is missing. Give the path of a file, such as a CSV.")
        if self.table.startswith(demos.PREFIX):
            return demos.demo_table(self.table)
        file = self.open(self.table)

        def found(*roles: str) -> list[str]:
            return list(map(str, by_role(self.given(*roles), file.names).values()))

        def listed(option: str) -> list[str]:
            return list(map(str, listed_columns(option, getattr(self, option, ()), file.names, {})))

        used, excluded = self._columns(file.names), listed("exclude")
        if used is None and excluded:
            used = [name for name in file.names if name not in {*excluded, *file.empty}]
        frame = file.read(
            used,
            time=min(found("time"), default=None),
            text=found("groups", "strata"),
            labels=[*found(*self._labels()), *listed("categories")],
            keep_codes=self.keep_codes,
        )
        # The reader drops an empty column, which would then be none to exclude.
        return frame.assign(**{name: None for name in excluded if name not in frame})

    def call(self, frame: Any, *, progress: Progress = None, **own: Any) -> Any:
        """Analyse `frame`. An object given as `model` or `statistic` takes that option's place."""
        is_variable = self.table and self.table.isidentifier() and not Path(self.table).is_file()
        call, plan = self._bound(frame, str(self.table) if is_variable else "table", own)
        with self._workers(self._own(own) is not None):
            ds: Results = call.value(progress=progress, **self.given("n_jobs", "checkpoint"))
        notes = [*getattr(frame, "attrs", {}).get("notes", ()), *plan.notes]
        # No shell command repeats a run on a table or a model that only exists in a session.
        in_session = is_variable or not self.table or (self._own(own) and not self.notebook)
        add_source(ds, self.table, notes, call.line if in_session else self.command())
        add_facts(ds, **plan.facts)
        return ds

    def python(self, frame: Any, *, source: str = "table", **own: Any) -> str:
        """The line that repeats `call`, where the expression `source` gives `frame`."""
        return self._bound(frame, source, own)[0].line

    @abstractmethod
    def check(self) -> None:
        """Refuse what is wrong whatever the table holds."""

    @abstractmethod
    def check_table(self, frame: pd.DataFrame) -> None:
        """Refuse what is wrong with this table, without running the user's code."""

    @abstractmethod
    def _columns(self, names: list[str]) -> list[str] | None:
        """Those of the table's columns that are in use, or None for all."""

    @abstractmethod
    def _plan(self, table: Expression, own: Expression | None) -> Plan:
        """`own` is a model or statistic that was given as an object."""

    def _labels(self) -> list[str]:
        """The options, beyond groups and strata, whose columns are told apart, not measured."""
        return []

    def _bound(self, frame: Any, source: str, own: dict[str, Any]) -> tuple[Expression, Plan]:
        table = frame if isinstance(frame, pd.DataFrame) else as_frame(frame, "table")
        plan = self._plan(Expression(table, source), self._own(own))
        named = plan.named | self.given("language")
        return public(self.analysis).bound(*plan.values, **named, rng=self.seed), plan

    def _own(self, own: dict[str, Any]) -> Expression | None:
        """In a magic, the option names the variable that holds the object."""
        for name, value in own.items():
            if value is not None:
                variable = self.given(name).get(name, "")
                return Expression(value, variable if variable.isidentifier() else name)
        return None

    def _workers(self, is_own_object: bool) -> AbstractContextManager[Any]:
        if self.scheduler is not None:
            from nbboot.engine.dask_workers import on_cluster

            return on_cluster(self.scheduler)
        # An object of a session may depend on its state, or change it, which no worker shares.
        # So may a module: a worker imports it from the file, and keeps it for later runs.
        named = self.given("model", "statistic", "metric").values()
        in_session = self.notebook or not under_command()
        is_tied = is_own_object or (in_session and any(is_reference(str(one)) for one in named))
        return nullcontext() if is_tied or self.n_jobs else on_spare_cores()


def add_source(ds: Results, table: str | None, notes: list[str], command: str) -> None:
    """The page is passed on, so the result keeps the table's name and not its folder."""
    kept = list(map(stored, notes))
    add_facts(ds, source={"table": table and Path(table).name, "notes": kept, "command": command})


def narrowed(table: Expression, columns: list[Any]) -> Expression:
    if list(table.value.columns) == columns:
        return table
    return Expression(table.value[columns], f"{table.source}[{columns!r}]")


def _shareable(path: str) -> str:
    inside = not (Path(path).anchor or path.startswith("~") or ".." in Path(path).parts)
    return path if inside else Path(path).name

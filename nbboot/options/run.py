"""What validation runs and bootstrap runs share."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import click
import pandas as pd
import xarray as xr

from nbboot.data.layout import as_frame
from nbboot.errors import InputError, suggest
from nbboot.options import demos, kinds
from nbboot.options.call import Call, Spelt
from nbboot.options.option import Option, flag_name, option
from nbboot.results.schema import add_facts

Progress = bool | Callable[[int, int], None] | None

POPULATIONS = ("nonparametric", "parametric", "smoothed", "model")
READER_OPTIONS = ("decimal", "date_order", "sheet", "header_row")


@dataclass(frozen=True)
class Plan:
    """A run matched to its table: the call, what was assumed, and facts to record."""

    call: Call
    notes: list[str]
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Run(ABC):
    """Values are checked and converted on creation; None stands for an option's default."""

    analysis: ClassVar[str]
    subcommand: ClassVar[str]
    notebook_name: ClassVar[str]

    table: str | None = option(kinds.path, "TABLE", "A CSV, TSV or Excel file.")
    confidence: float = option(kinds.fraction(0.95), "LEVEL", "Of every interval.", 0.95)
    seed: int = option(kinds.seed, "S", "One seed and one table give one report.", 0)
    decimal: str | None = option(kinds.choice(".", ","), "MARK", "The decimal mark: . or ,")
    date_order: str | None = option(kinds.choice("dmy", "mdy"), "dmy|mdy", "Day or month first.")
    sheet: str | None = option(kinds.text, "NAME", "The sheet of a workbook.")
    header_row: int | None = option(kinds.count, "N", "The line that names the columns, from 1.")
    title: str | None = option(kinds.text, "TEXT", "The page's heading.")
    show_rows: bool = option(kinds.switch, None, "Draw the data's own points in the page.", False)
    n_jobs: int | None = option(kinds.workers, "N", "Workers; -1 is one a core.", scope="machine")
    checkpoint: str | None = option(
        kinds.path, "DIR", "Keep finished work here, so that a killed run resumes.", scope="machine"
    )
    scheduler: str | None = option(kinds.text, "ADDRESS", "A Dask scheduler.", scope="machine")
    static: bool = option(kinds.switch, None, "A small page without scripts.", False, "delivery")
    notebook: str | None = option(
        kinds.path, "FILE", "Run your own copy of the report notebook.", scope="delivery"
    )
    output: str | None = option(
        kinds.path, "FILE", "The page. The .nc and .ipynb go beside it.", scope="delivery"
    )
    email: tuple[str, ...] = option(
        kinds.texts, "ADDRESS", "Mail the report; repeat for more addresses.", (), "delivery"
    )
    eml: str | None = option(
        kinds.path, "FILE", "Write the mail as a draft instead of sending it.", scope="delivery"
    )
    json: bool = option(kinds.switch, None, "Print one JSON object.", False, "delivery")

    def __post_init__(self) -> None:
        for name, default in self.defaults().items():
            value = getattr(self, name)
            value = default if value is None else self.options()[name].kind(name, value)
            object.__setattr__(self, name, value)

    @classmethod
    def options(cls) -> dict[str, Option]:
        """Every option by name: the table, this kind of run's own, then the shared ones."""
        shared = [item.name for item in fields(Run)][1:]
        ordered = sorted(fields(cls), key=lambda item: item.name in shared)
        return {item.name: item.metadata["option"] for item in ordered}

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {item.name: item.default for item in fields(cls)}

    @classmethod
    def flags(cls) -> list[click.Parameter]:
        return [about.flag(name, cls.defaults()[name]) for name, about in cls.options().items()]

    @classmethod
    def usage(cls, program: str) -> str:
        """The flags with their help, as `program --help` would print them."""
        command = click.Command(program, params=cls.flags(), add_help_option=False)
        return command.get_help(click.Context(command, info_name=program))

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        for name in values:
            if name not in cls.options():
                raise InputError(f"{name!r} is not an option. {suggest(name, cls.options())}")
        return cls(**values)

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
        for name, about in self.options().items():
            value = getattr(self, name)
            if name != "table" and about.scope == "page" and value != self.defaults()[name]:
                words += _words(flag_name(name), value)
        words += ["--static"] if self.static else []
        words += ["--notebook", _shareable(self.notebook)] if self.notebook else []
        return shlex.join(words)

    def read(self) -> pd.DataFrame:
        """The table. Where the run names all its columns, faults in the others do not count."""
        if self.table is None:
            raise InputError("table is missing. Give the path of a CSV, TSV or Excel file.")
        if self.table.startswith(demos.PREFIX):
            return demos.demo_table(self.table)
        from nbboot.tables.read import read_table

        read = partial(read_table, self.table, **self._given(*READER_OPTIONS))
        time = self._given("time")
        try:
            return read(columns=self._columns(None), **time)
        except InputError:
            # Only the header tells which option is misspelt, or that a comma is part of a name.
            columns = self._columns(read(columns=[]))
        return read(columns=columns, **time)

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
    def _plan(self, table: Spelt, own: Spelt | None) -> Plan:
        """`own` is a model or statistic that was given as an object."""

    def _given(self, *names: str) -> dict[str, Any]:
        """Those of these options that are not at their defaults."""
        values = {name: getattr(self, name, None) for name in names}
        return {name: v for name, v in values.items() if v != self.defaults().get(name)}

    def _require(self, name: str, what: str) -> None:
        if not getattr(self, name):
            raise InputError(f"{name} is missing. Give {flag_name(name)}, {what}.")

    def _line(self, frame: Any, source: str, own: Spelt | None) -> str:
        return self._plan(_spelt_table(frame, source), own).call.line

    def _result(self, frame: Any, progress: Progress, own: Spelt | None) -> xr.Dataset:
        is_variable = self.table and self.table.isidentifier() and not Path(self.table).is_file()
        plan = self._plan(_spelt_table(frame, str(self.table) if is_variable else "table"), own)
        with self._workers():
            unspelt = {"progress": progress} | self._given("n_jobs", "checkpoint")
            ds: xr.Dataset = plan.call.result(unspelt).value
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
        from nbboot.engine.cluster import on_cluster

        return on_cluster(self.scheduler)


def narrowed(table: Spelt, columns: list[Any]) -> Spelt:
    if list(table.value.columns) == columns:
        return table
    return Spelt(table.value[columns], f"{table.source}[{columns!r}]")


def _spelt_table(frame: Any, source: str) -> Spelt:
    return Spelt(as_frame(frame, "table"), source)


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

"""`%validate`, `%bootstrap` and `%report`: the command line's options, on notebook variables."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import xarray as xr
from IPython.core.magic import Magics, line_magic, magics_class, no_var_expand

from nbboot.errors import InputError, suggest
from nbboot.jupyter.saving import page_path, save_page
from nbboot.options import demos
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.option import flag_name
from nbboot.options.reading import READER_OPTIONS
from nbboot.options.run import Run
from nbboot.options.validation import ValidationRun
from nbboot.report import mail, printing

F = TypeVar("F", bound=Callable[..., Any])

_OF_THE_PAGE = ("title", "show_rows", "static", "eml")
_OF_DELIVERY = ("table", "output", "email", "json", *_OF_THE_PAGE)


def _magic(kind: type[Run]) -> Callable[[F], F]:
    """A line magic whose `?` help lists the options. `$` and braces in its line stay text."""

    def register(method: F) -> F:
        usage = kind.usage(f"%{method.__name__}").splitlines()
        summary = [line.strip() for line in (method.__doc__ or "").splitlines()]
        method.__doc__ = "\n".join([*summary, *usage])
        return cast(F, line_magic(no_var_expand(method)))

    return register


@magics_class
class Analyses(Magics):
    @_magic(ValidationRun)
    def validate(self, line: str) -> xr.Dataset:
        """Validate a model and return the result: ds = %validate table --target y

        TABLE is a variable or a file. --model can also name a variable that holds a family or an
        estimator. With -o or --email, the page is written too.
        """
        with _brief_errors():
            return self._run(ValidationRun.from_args(_words(line)))

    @_magic(BootstrapRun)
    def bootstrap(self, line: str) -> xr.Dataset:
        """Bootstrap a statistic and return the result: ds = %bootstrap hours --statistic median

        TABLE is a variable (a table, a column or a list) or a file. --statistic can also name a
        variable that holds a function. With -o or --email, the page is written too.
        """
        with _brief_errors():
            return self._run(BootstrapRun.from_args(_words(line)))

    @_magic(ValidationRun)
    def report(self, line: str) -> xr.Dataset:
        """Write the page of a result, and return the result: %report ds -o page.html

        TABLE is a variable that holds any result, or else a table to validate as %validate does.
        """
        with _brief_errors():
            return self._run(ValidationRun.from_args(_words(line)), writes=True)

    def _run(self, run: ValidationRun | BootstrapRun, writes: bool = False) -> xr.Dataset:
        _refuse(run, ["notebook"], "only applies on the command line")
        given = self._variables.get(run.table or "")
        is_done = writes and isinstance(given, xr.Dataset)
        if writes := bool(writes or run.output or run.email):
            page_path(run)
            if run.email:
                mail.check(list(run.email), eml=run.eml)
        else:
            _refuse(run, _OF_THE_PAGE, "applies to a page, which needs -o FILE")
        if not run.email:
            _refuse(run, ["eml"], "is a draft, which needs --email ADDRESS")
        if is_done:
            analysis = [name for name in run.options() if name not in _OF_DELIVERY]
            _refuse(run, analysis, f"cannot change {run.table}, which is a finished result")
        ds = given if is_done and given is not None else self._analyse(run)
        _deliver(ds, run, writes)
        return ds

    @property
    def _variables(self) -> dict[str, Any]:
        return self.shell.user_ns if self.shell else {}

    def _analyse(self, run: ValidationRun | BootstrapRun) -> xr.Dataset:
        table = self._table(run)
        if isinstance(run, BootstrapRun):
            function = self._variables.get(run.statistic) if run.statistic != "mean" else None
            if callable(function):
                ds = run.call(table, statistic=function)
            else:
                run.check()
                ds = run.call(table)
        else:
            model = self._variables.get(run.model)
            is_model = any(hasattr(model, name) for name in ("fit", "fitter", "__call__"))
            ds = run.call(table, model=model if is_model and run.model != "auto" else None)
        for note in printing.notes(ds):
            print(note)
        return ds

    def _table(self, run: Run) -> Any:
        name = run.table
        if name is None:
            raise InputError("table is missing. Give the name of a variable, or a file's path.")
        if name in self._variables:
            _refuse(run, READER_OPTIONS, f"applies to a file, and {name} is a variable")
            if isinstance(self._variables[name], xr.Dataset):
                raise InputError(f"table={name!r} is an xarray Dataset. Give a DataFrame.")
            return self._variables[name]
        if name.startswith(demos.PREFIX) or Path(name).expanduser().exists():
            return run.read()
        tables = [k for k, v in self._variables.items() if hasattr(v, "shape") and k[0] != "_"]
        remedy = suggest(name, tables) if tables else "Assign the table to a variable first."
        raise InputError(f"table={name!r} is neither a variable nor a file. {remedy}")


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise InputError(f"The line {line!r} cannot be read ({error}). Pair its quotes.") from None


def _refuse(run: Run, names: Any, why: str) -> None:
    for name in names:
        if getattr(run, name) != run.defaults()[name]:
            raise InputError(f"{flag_name(name)} {why}. Change the line, or leave it out.")


def _deliver(ds: xr.Dataset, run: Run, writes: bool) -> None:
    if run.json:
        print(json.dumps(printing.as_record(ds), allow_nan=False))
    if writes:
        page = save_page(ds, run)
        print(f"Wrote {page}.")
        if run.email:
            mail.send(page, run.email, eml=run.eml)
            print(f"Wrote the draft {run.eml}." if run.eml else f"Sent to {', '.join(run.email)}.")


@contextmanager
def _brief_errors() -> Iterator[None]:
    """Bad input is still an `InputError`, but IPython shows its message without a traceback."""
    try:
        yield
    except InputError as error:
        lines = [f"InputError: {error}"]
        error._render_traceback_ = lambda: lines  # type: ignore[attr-defined]
        raise

"""`%validate`, `%bootstrap` and `%report`: the command line's options, on notebook variables."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import click
from IPython.core.magic import Magics, line_magic, magics_class, needs_local_scope, no_var_expand

from nbboot.errors import InputError, suggest
from nbboot.options import demos, models
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.option import flag_name
from nbboot.options.reading import Reading
from nbboot.options.run import Run
from nbboot.options.user_code import is_reference
from nbboot.options.validation import ValidationRun
from nbboot.report import mail, printing
from nbboot.report.destination import page_path, save_export, save_page
from nbboot.results.language import with_language
from nbboot.results.schema import Results
from nbboot.stats.bootstrap.statistics import STATISTICS

F = TypeVar("F", bound=Callable[..., Any])
Variables = Mapping[str, Any]

_OF_THE_PAGE = ("title", "show_rows", "static", "eml")
_OF_DELIVERY = ("table", "output", "email", "export", "json", "language", *_OF_THE_PAGE)


def _magic(kind: type[Run]) -> Callable[[F], F]:
    """A line magic whose `?` help lists the options. `$` and braces in its line stay text."""

    def register(method: F) -> F:
        usage = kind.usage(f"%{method.__name__}").splitlines()
        summary = [line.strip() for line in (method.__doc__ or "").splitlines()]
        method.__doc__ = "\n".join([*summary, *usage])
        return cast(F, line_magic(needs_local_scope(no_var_expand(method))))

    return register


@magics_class
class Analyses(Magics):
    @_magic(ValidationRun)
    def validate(self, line: str, local_ns: Variables | None = None) -> Results | None:
        """Validate a model and return the result: ds = %validate table --target y

        TABLE is a variable or a file. --model can also name a variable that holds a family or an
        estimator. With -o, --export or --email, it writes the page.
        """
        return self._answer("validate", ValidationRun, line, local_ns)

    @_magic(BootstrapRun)
    def bootstrap(self, line: str, local_ns: Variables | None = None) -> Results | None:
        """Bootstrap a statistic and return the result: ds = %bootstrap hours --statistic median

        TABLE is a variable (a table, a column or a list) or a file. --statistic can also name a
        variable that holds a function. With -o, --export or --email, it writes the page.
        """
        return self._answer("bootstrap", BootstrapRun, line, local_ns)

    @_magic(ValidationRun)
    def report(self, line: str, local_ns: Variables | None = None) -> Results | None:
        """Write the page of a result, and return the result: %report ds -o page.html

        TABLE is a variable that holds any result, or else a table to validate as %validate does.
        """
        return self._answer("report", ValidationRun, line, local_ns)

    def _answer(
        self, magic: str, kind: type[Run], line: str, local_ns: Variables | None
    ) -> Results | None:
        # Inside a function, its own variables hide the notebook's.
        variables = {**(self.shell.user_ns if self.shell else {}), **(local_ns or {})}
        try:
            words = _words(kind, line)
            if {"-h", "--help"}.intersection(words):
                print(getattr(self, magic).__doc__)
                return None
            _check_flags(kind, words)
            return _run(kind.from_args(words), variables, writes=magic == "report")
        except (InputError, KeyboardInterrupt) as error:  # IPython then shows no traceback
            lines = [f"InputError: {error}" if isinstance(error, InputError) else "Stopped."]
            vars(error)["_render_traceback_"] = lambda: lines
            raise


def _run(run: Run, variables: Variables, writes: bool) -> Results:
    _refuse(run, ["notebook"], "only applies on the command line")
    given = variables.get(run.table or "")
    is_done = writes and isinstance(given, Results)
    if writes := bool(writes or run.output or run.email or run.export):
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
    ds = given if is_done and given is not None else _analyse(run, variables)
    _deliver(with_language(ds, run.language), run, writes)
    return ds


def _analyse(run: Run, variables: Variables) -> Results:
    table = _table(run, variables)
    if isinstance(run, BootstrapRun):
        function = _own(run, "statistic", variables, STATISTICS, ["__call__"])
        ds: Results = run.call(table, statistic=function)
    else:
        model = _own(run, "model", variables, models.NAMES, ["fit", "fitter", "__call__"])
        ds = run.call(table, model=model)
    for note in printing.notes(ds):
        print(note)
    return ds


def _own(
    run: Run, option: str, variables: Variables, built_in: Collection[str], methods: list[str]
) -> Any:
    """The variable that an option names, if it has one of `methods`. None for any other name."""
    name = getattr(run, option)
    if not run.given(option) or is_reference(name):
        return None
    if name in variables and any(hasattr(variables[name], method) for method in methods):
        return variables[name]
    if name.casefold() not in built_in:
        able = [k for k, v in variables.items() if set(methods) & set(dir(type(v)))]
        known = [*built_in, *(each for each in able if not each.startswith("_"))]
        what = f"is a {type(variables[name]).__name__}" if name in variables else "is not known"
        raise InputError(f"{option}={name!r} {what}. {suggest(name, known)}")
    return None


def _table(run: Run, variables: Variables) -> Any:
    name = run.table
    if name is None:
        raise InputError("table is missing. Give the name of a variable, or a file's path.")
    if name in variables:
        _refuse(run, Reading.options(), f"applies to a file, and {name} is a variable")
        if isinstance(variables[name], Results):
            raise InputError(
                f"table={name!r} is an xarray {type(variables[name]).__name__}. Give a DataFrame."
            )
        return variables[name]
    if name.startswith(demos.PREFIX) or Path(name).expanduser().exists():
        return run.read()
    tables = [k for k, v in variables.items() if _may_be_data(v) and not k.startswith("_")]
    remedy = suggest(name, tables) if tables else "Assign the table to a variable first."
    raise InputError(f"table={name!r} is neither a variable nor a file. {remedy}")


def _may_be_data(value: Any) -> bool:
    return isinstance(value, Results) or hasattr(type(value), "shape")


def _refuse(run: Run, names: Any, why: str) -> None:
    for name in run.given(*names):
        raise InputError(f"{flag_name(name)} {why}. Change the line, or leave it out.")


def _deliver(ds: Results, run: Run, writes: bool) -> None:
    if run.json:
        print(printing.as_printed(ds, as_json=True, show_rows=run.show_rows))
    if writes:
        page = save_page(ds, run)
        print(f"Wrote {page}.")
        save_export(ds, run, print)
        if run.email:
            mail.send(page, run.email, eml=run.eml)
            print(f"Wrote the draft {run.eml}." if run.eml else f"Sent to {', '.join(run.email)}.")


def _is_switch(kind: type[Run]) -> dict[str, bool]:
    options = [flag for flag in kind.flags() if isinstance(flag, click.Option)]
    return {name: option.is_flag for option in options for name in option.opts}


def _words(kind: type[Run], line: str) -> list[str]:
    """As a shell splits them, except that a backslash is plain text, as in a Windows path."""
    # shlex would take any # for a comment, even in `plot#` or `--target #cases`.
    valued = "|".join(name for name, is_switch in _is_switch(kind).items() if not is_switch)
    code = rf"""(?:'[^']*'|"[^"]*"|(?:{valued})\s+#(?=\S)|(?<=\S)#|[^#])*"""
    reader = shlex.shlex(re.findall(code, line)[0], posix=True)
    reader.whitespace_split, reader.commenters, reader.escape = True, "", ""
    try:
        return list(reader)
    except ValueError as error:
        raise InputError(f"The line {line!r} cannot be read ({error}). Pair its quotes.") from None


def _check_flags(kind: type[Run], words: list[str]) -> None:
    """Click's own hints pass over `table y`, `-target y`, `target=y` and `--TARGET y`."""
    is_switch, rest, has_table = _is_switch(kind), list(words), False
    main = "--column" if kind is BootstrapRun else "--target"
    while rest and (word := rest.pop(0)) != "--":
        name = word.partition("=")[0]
        flag = f"--{name.lstrip('-')}"
        if name in is_switch:
            if name == word and not is_switch[name]:
                del rest[:1]
        elif word.startswith("-"):
            if not word.startswith("-o") or flag in is_switch:  # "-opage.html" is in order
                longer = [one for one in is_switch if one.startswith(flag)]
                hint = f"Did you mean {longer[0]!r}?" if longer else suggest(flag, is_switch)
                raise InputError(f"{word!r} is not an option. {hint}")
        elif not has_table:
            has_table = True
        else:
            has_value = bool(rest) and not rest[0].startswith("-")
            if name != word or (flag in is_switch and is_switch[flag] != has_value):
                hint = suggest(flag, is_switch)
            elif any(other.partition("=")[0] == main for other in words):
                hint = "A name with spaces goes in quotes, and a list has commas but no spaces."
            else:
                hint = f"If it is the {main[2:]}, write {main} {shlex.quote(word)}."
            raise InputError(f"{word!r} is not an option. {hint}")

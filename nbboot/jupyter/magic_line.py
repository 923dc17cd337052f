"""From the line of a magic to a run, with a hint for an option that is mistyped."""

import shlex
from typing import TypeVar

import click

from nbboot.errors import InputError, suggest
from nbboot.options.run import Run

AnyRun = TypeVar("AnyRun", bound=Run)


def read_line(kind: type[AnyRun], line: str) -> AnyRun:
    words = _words(line)
    _check_flags(kind, words)
    return kind.from_args(words)


def _words(line: str) -> list[str]:
    """As a shell splits them, except that a backslash is plain text, as in a Windows path."""
    reader = shlex.shlex(line, posix=True)
    reader.whitespace_split, reader.commenters, reader.escape = True, "", ""
    try:
        return list(reader)
    except ValueError as error:
        raise InputError(f"The line {line!r} cannot be read ({error}). Pair its quotes.") from None


def _check_flags(kind: type[Run], words: list[str]) -> None:
    """Click's own hints pass over `-target y`, `target=y` and `--TARGET y`."""
    options = [flag for flag in kind.flags() if isinstance(flag, click.Option)]
    is_switch = {name: option.is_flag for option in options for name in option.opts}
    rest, has_table = iter(words), False
    for word in rest:
        name = word.partition("=")[0]
        if word == "--":
            return
        if name in is_switch:
            if name == word and not is_switch[name]:
                next(rest, None)
        elif not (has_table or word.startswith("-")):
            has_table = True
        elif not word.startswith("-o") or f"-{name}" in is_switch:  # "-opage.html" is in order
            hint = suggest(f"--{name.lstrip('-')}", is_switch)
            quotes = "" if word.startswith("-") else " A name with spaces goes in quotes."
            raise InputError(f"{word!r} is not an option. {hint}{quotes}")

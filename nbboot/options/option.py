"""A set of options that are given as text: how they are checked, and how they look as flags."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import click

from nbboot.analyses.options import Option, declared, option
from nbboot.checks import arguments
from nbboot.errors import InputError, suggest


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def export_option() -> Any:
    summary = "Also write the page's figures, tables and methods to this folder."
    return option(arguments.path, "DIR", summary, scope="delivery")


class Once(click.Option):
    """An option with one value. Click's own keeps the last of several, and drops the others."""

    def __init__(self, names: Sequence[str], **named: Any) -> None:
        super().__init__(names, multiple=True, callback=self._only, **named)

    def _only(self, context: click.Context, flag: click.Parameter, given: tuple[Any, ...]) -> Any:
        if len(set(given)) > 1:
            raise InputError(
                f"{self.opts[-1]} takes one value, and was given {len(given)}: "
                f"{', '.join(repr(str(value)) for value in given)}. Give one, and run the "
                "command again for each of the others."
            )
        return given[0] if given else None


def _flag(name: str, about: Option) -> click.Parameter:
    """Flags hand over plain text, so that a bad value gets one message from every door."""
    if name == "table":
        return click.Argument([name], required=False, metavar=about.metavar)
    is_switch = about.kind is arguments.switch
    shown = "" if about.default in (None, ()) else f"  [default: {about.default}]"
    names = ["-o", "--output"] if name == "output" else [flag_name(name)]
    if is_switch:
        return click.Option(names, is_flag=True, default=None, help=about.summary)
    adds_up = about.kind in (arguments.texts, arguments.one_or_more, arguments.pairs)
    kind = partial(click.Option, multiple=True) if adds_up else Once
    return kind(names, metavar=about.metavar, help=about.summary + shown)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Fields declared with `option`. They are checked on creation; None stands for a default."""

    def __post_init__(self) -> None:
        for name, about in self.options().items():
            value = getattr(self, name)
            value = about.default if value is None else about.kind(name, value)
            object.__setattr__(self, name, value)

    @classmethod
    def options(cls) -> dict[str, Option]:
        """Every option by name: the table, the target, a class's own, then those it inherits."""
        found = declared(cls)
        names = [name for kind in cls.__mro__ for name in inspect.get_annotations(kind)]
        return {name: found[name] for name in ["table", "target", *names] if name in found}

    @classmethod
    def flags(cls) -> list[click.Parameter]:
        return [_flag(name, about) for name, about in cls.options().items()]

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

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these options that it has, and that are not at their defaults."""
        options = self.options()
        values = {name: getattr(self, name) for name in names if name in options}
        return {name: value for name, value in values.items() if value != options[name].default}

    def page_flags(self) -> list[str]:
        """The flags that were given and that decide the page, as words of a command."""
        names = [name for name, about in self.options().items() if about.scope == "page"]
        given = self.given(*(name for name in names if name != "table"))
        return [word for name, value in given.items() for word in _words(flag_name(name), value)]

    def _require(self, name: str, what: str) -> None:
        if not getattr(self, name):
            raise InputError(f"{name} is missing. Give {flag_name(name)}, {what}.")


def _words(flag: str, value: Any) -> list[str]:
    if value is True:
        return [flag]
    if isinstance(value, dict):
        return [flag, ",".join(str(item).removesuffix(".0") for item in value.values())]
    if not isinstance(value, tuple):
        return [flag, str(value)]
    items = value if any("," in item for item in value) else [",".join(value)]
    return [word for item in items for word in (flag, item)]

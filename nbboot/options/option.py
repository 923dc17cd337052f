"""How an option is declared, how it looks as a flag, and how a set of them is checked."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

import click

from nbboot.errors import InputError, suggest
from nbboot.options import kinds

# "page" options decide the page, and are in the command that repeats it. "machine" options
# only say where the work is done. Both are notebook parameters; "delivery" options are not.
Scope = Literal["page", "machine", "delivery"]


@dataclass(frozen=True)
class Option:
    kind: kinds.Kind
    metavar: str | None
    help: str
    scope: Scope

    def flag(self, name: str, default: Any) -> click.Parameter:
        """Flags hand over plain text, so that a bad value gets one message from every door."""
        if name == "table":
            return click.Argument([name], required=False, metavar=self.metavar)
        shown = "" if default in (None, ()) else f"  [default: {default}]"
        return click.Option(
            ["-o", "--output"] if name == "output" else [flag_name(name)],
            is_flag=self.kind is kinds.switch,
            multiple=self.kind is kinds.texts,
            default=None,
            metavar=self.metavar,
            help=self.help + ("" if self.kind is kinds.switch else shown),
        )


def option(
    kind: kinds.Kind, metavar: str | None, help: str, default: Any = None, scope: Scope = "page"
) -> Any:
    return field(default=default, metadata={"option": Option(kind, metavar, help, scope)})


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Fields declared with `option`. They are checked on creation; None stands for a default."""

    def __post_init__(self) -> None:
        for name, default in self.defaults().items():
            value = getattr(self, name)
            value = default if value is None else self.options()[name].kind(name, value)
            object.__setattr__(self, name, value)

    @classmethod
    def options(cls) -> dict[str, Option]:
        """Every option by name: the table, a class's own, then those that it inherits."""
        names = [name for kind in cls.__mro__ for name in inspect.get_annotations(kind)]
        ordered = sorted(fields(cls), key=lambda f: (f.name != "table", names.index(f.name)))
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

    def _given(self, *names: str) -> dict[str, Any]:
        """Those of these options that are not at their defaults."""
        values = {name: getattr(self, name, None) for name in names}
        return {name: v for name, v in values.items() if v != self.defaults().get(name)}

    def _require(self, name: str, what: str) -> None:
        if not getattr(self, name):
            raise InputError(f"{name} is missing. Give {flag_name(name)}, {what}.")

"""One option: how it is declared, and how it looks as a flag."""

from dataclasses import dataclass, field
from typing import Any, Literal

import click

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

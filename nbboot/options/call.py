"""A call that knows its own source, so that the line shown is the line run."""

from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Expression:
    """A value, the Python expression that makes it, and the modules that expression needs."""

    value: Any
    source: str
    modules: tuple[str, ...] = ()

    @property
    def line(self) -> str:
        """One line of Python, which expects `nbboot` to be imported."""
        return "".join(f"import {module}; " for module in self.modules) + self.source

    def bound(self, *values: Any, **named: Any) -> "Expression":
        """A call that is written but not yet made: its value is a function that makes it.

        Arguments are expressions, or plain values that `repr` can write.
        """
        placed = list(map(_expression, values))
        keyed = {name: _expression(value) for name, value in named.items()}
        written = [one.source for one in placed] + [f"{k}={v.source}" for k, v in keyed.items()]
        modules = (module for one in (self, *placed, *keyed.values()) for module in one.modules)
        call = partial(
            self.value, *(one.value for one in placed), **{k: v.value for k, v in keyed.items()}
        )
        source = f"{self.source}({', '.join(written)})"
        return Expression(call, source, tuple(dict.fromkeys(modules)))

    def __call__(self, *values: Any, **named: Any) -> "Expression":
        call = self.bound(*values, **named)
        return replace(call, value=call.value())


def public(name: str) -> Expression:
    """`nbboot.<name>`, which the package imports on first use."""
    return Expression(getattr(import_module("nbboot"), name), f"nbboot.{name}")


def as_dict(entries: dict[str, Expression]) -> Expression:
    source = ", ".join(f"{name!r}: {one.source}" for name, one in entries.items())
    modules = dict.fromkeys(module for one in entries.values() for module in one.modules)
    values = {name: one.value for name, one in entries.items()}
    return Expression(values, f"{{{source}}}", tuple(modules))


def _expression(value: Any) -> Expression:
    return value if isinstance(value, Expression) else Expression(value, repr(value))

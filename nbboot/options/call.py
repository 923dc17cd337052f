"""A call that knows its own source, so that the line shown is the line run."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Expression:
    """A value, the Python expression that makes it, and the modules that expression needs."""

    value: Any
    source: str
    modules: tuple[str, ...] = ()

    def __call__(self, *values: Any, **named: Any) -> "Expression":
        return Call(self, values, named).result()


@dataclass(frozen=True)
class Call:
    """Arguments are expressions, or plain values that `repr` can write."""

    function: Expression
    values: tuple[Any, ...]
    named: dict[str, Any]

    @property
    def source(self) -> str:
        values = [_expression(value).source for value in self.values]
        named = [f"{name}={_expression(value).source}" for name, value in self.named.items()]
        return f"{self.function.source}({', '.join(values + named)})"

    @property
    def modules(self) -> tuple[str, ...]:
        parts = map(_expression, (self.function, *self.values, *self.named.values()))
        return tuple(dict.fromkeys(module for part in parts for module in part.modules))

    @property
    def line(self) -> str:
        """One line of Python, which expects `nbboot` to be imported."""
        return "".join(f"import {module}; " for module in self.modules) + self.source

    def result(self, unwritten: dict[str, Any] | None = None) -> Expression:
        """Make the call. `unwritten` arguments, such as a progress bar, stay out of the source."""
        function: Callable[..., Any] = self.function.value
        values = [_expression(value).value for value in self.values]
        named = {name: _expression(value).value for name, value in self.named.items()}
        return Expression(
            function(*values, **named, **(unwritten or {})), self.source, self.modules
        )


def public(name: str) -> Expression:
    """`nbboot.<name>`, which the package imports on first use."""
    return Expression(getattr(import_module("nbboot"), name), f"nbboot.{name}")


def _expression(value: Any) -> Expression:
    return value if isinstance(value, Expression) else Expression(value, repr(value))

"""Python source from data. Whatever comes from a table or a fit enters it through `literal`."""

import ast
import inspect
import pprint
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any

import numpy as np

from nbboot.final.export import parts

WIDTH = 88


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, dict):
        return {_plain(key): _plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))  # Python builds a tuple of constants only once
    return as_cell(value)


def as_cell(value: Any) -> Any:
    """A name or label. One of a type that Python cannot spell becomes its text."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    is_plain = value is None or type(value) in (bool, int, float)
    return value if is_plain else "".join(str(value))


def literal(value: Any) -> str:
    if not isinstance(value := _plain(value), tuple | dict):
        return repr(value)
    return pprint.pformat(value, width=WIDTH - 16, compact=True, sort_dicts=False)


def narrowed(values: Any) -> Any:
    """(..., output) values, without that axis if there is only one."""
    values = np.asarray(values)
    return values[..., 0] if values.shape[-1] == 1 else values


def amount(values: Any) -> str:
    """One number, or an array with one for each output."""
    values = np.ravel(values)
    return literal(values[0]) if len(values) == 1 else call("np.array", literal(values))


def listed(opening: str, items: Iterable[str], closing: str, spread: bool = False) -> str:
    line = opening + ", ".join(items := list(items)) + closing
    if not spread and len(line) <= WIDTH - 8 and "\n" not in line:
        return line
    return f"{opening}\n" + "".join(indent(item, "    ") + ",\n" for item in items) + closing


def call(function: str, *code: str, **data: Any) -> str:
    named = (
        f"{name}={literal(value)}".replace("\n", "\n " + " " * len(name))
        for name, value in data.items()
    )
    return listed(f"{function}(", [*code, *named], ")")


def total(intercept: Any, terms: Iterable[tuple[Any, str]], more: Sequence[str] = ()) -> str:
    """The intercept, plus each term times its coefficient, plus some `more`."""
    items = [f"{amount(size)} * {term}" for size, term in terms if np.any(size)] + list(more)
    return listed("sum([", [amount(intercept), *items], "])", True) if items else amount(intercept)


def clipped(code: str, low: float, high: float) -> str:
    is_free = np.isinf([low, high]).all()
    return code if is_free else call("np.clip", code, literal(low), literal(high))


@dataclass(frozen=True)
class Column:
    """An expression for one input of a fit. If it may be empty, it is the row's cell at `key`."""

    code: str
    categories: tuple[Any, ...] | None = None
    key: str | None = None

    def value(self, coded: float) -> Any:
        if self.categories is None:
            return coded
        return self.categories[int(coded)] if coded < len(self.categories) else None

    def equals(self, coded: float) -> str:
        """The code after the last label's, like NaN, is that of an empty cell."""
        if np.isnan(coded) or (value := self.value(coded)) is None:
            return f"({self.code} is None)"
        return f"({self.code} == {literal(value)})"


@dataclass
class Body:
    """The statements of a function of the row `x`."""

    lines: list[str] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)

    def add(self, statement: str, comment: str = "") -> None:
        """The comment is the library's own text, never a user's."""
        self.lines += [f"# {comment}", statement] if comment else [statement]

    def cell(self, name: Any, categories: Iterable[Any] | None = None) -> Column:
        key = "".join(str(name))
        while key in self.keys:
            key += "'"
        self.keys.add(key)
        known = None if categories is None else tuple(map(as_cell, categories))
        return Column(f"x[{literal(key)}]", known, key)

    def store(self, name: Any, code: str, categories: Iterable[Any] | None = None) -> Column:
        column = self.cell(name, categories)
        self.add(f"{column.code} = {code}")
        return column


def function(signature: str, summary: str, *lines: str) -> str:
    return f"def {signature}:\n" + indent("\n".join([f'"""{summary}"""', *lines]), "    ")


def needed_parts(code: str) -> tuple[str, str]:
    """The imports, and the other statements of `parts`, that this code needs."""
    text = inspect.getsource(parts)
    lines, nodes = text.split("\n"), ast.parse(text).body[1:]
    wanted, count = _names(ast.parse(code)), -1
    while count < len(wanted):
        count, used = len(wanted), [node for node in nodes if _defined(node) in wanted]
        wanted = wanted.union(*map(_names, used))
    imports, others = "", ""
    for node in used:
        statement = "\n".join(lines[node.lineno - 1 : node.end_lineno]) + "\n"
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports += statement
        else:
            others += "\n\n" * isinstance(node, ast.FunctionDef) + statement
    return imports, others


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _defined(node: ast.stmt) -> str:
    match node:
        case ast.Import([alias]) | ast.ImportFrom(_, [alias]):
            return alias.asname or alias.name
        case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)) | ast.FunctionDef(name):
            return name
    raise AssertionError("each statement of parts.py defines one name")

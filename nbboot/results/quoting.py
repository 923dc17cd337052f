"""A model's `repr` as others may read it. Its arguments can hold anything, such as a column's rare
categories or some of the rows, so only those that are plainly settings are written out."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from nbboot.results.call import as_code

# Such as 'rbf', 'l2' and 'reg:squarederror', but no name with a space, path, address or key.
_OPTION = re.compile(r"[A-Za-z_:+-]{0,30}\d?")
_COLLECTION = re.compile(r"""\{|\[\[|[\[(]'[^']*',? ?['\])]|\['|\["|array\(|\(.*=\[\d""")


@dataclass(frozen=True)
class Quoter:
    """`columns` are the inputs' names, and `cells` the table's categories and classes."""

    columns: Collection[str] = ()
    cells: Collection[str] = ()

    def code(self, source: str) -> str:
        """Python in which data go by their parameter's name. What is no Python is 'model'."""
        try:
            tree = ast.parse(as_code(source) or source)
        except (SyntaxError, ValueError):
            return "model"
        before, after = ast.unparse(tree), ast.unparse(self._own(tree))
        return source if after == before else after.replace("\n", "; ")

    def is_plain(self, level: str) -> bool:
        """Whether the name of a level, which may be a value's text cut short, holds no data."""
        for name in self.columns:
            level = level.replace(repr(name), "0")
        cut = re.findall(r"=([^=]+)\.\.\.", level)
        return not (
            _COLLECTION.search(level)
            or any(cell.startswith(start) for start in cut for cell in self._words)
            or any(
                re.search(rf"(?<![\w.]){re.escape(cell)}(?![\w=(])", level)
                for cell in self._words
                if cell in level
            )
        )

    @cached_property
    def _words(self) -> set[str]:
        worded = {cell for cell in self.cells if any(map(str.isalpha, cell))}
        return worded - {"None", "True", "False"}

    def _own(self, node: ast.AST) -> ast.AST:
        """nbboot's own arguments hold no data, but for the models among them."""
        if isinstance(node, ast.Call) and not _is_ours(node):
            return node if self._passes(node) else ast.Name("model")
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                value[:] = [self._own(v) if isinstance(v, ast.AST) else v for v in value]
            elif isinstance(value, ast.AST):
                setattr(node, name, self._own(value))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "nbboot.Sweep":
            last = node.args[-1] if node.args else node
            swept = last.values if isinstance(last, ast.Dict) else [last]
            values = [value for each in swept for value in getattr(each, "elts", ())]
            if not all(_are_numbers(value) or self._passes(value) for value in values):
                return ast.Name("model")
        return node

    def _passes(self, node: ast.expr) -> bool:
        """Whether this is a setting, once the keywords within it that are not have been named."""
        match node:
            case ast.Constant(str(text)):
                is_option = _OPTION.fullmatch(text) and text not in self.cells
                return bool(is_option) or text in self.columns
            case ast.Constant(value):
                return not isinstance(value, bytes)
            case ast.Name() | ast.Attribute() | ast.UnaryOp(operand=ast.Constant()):
                return True
            case ast.Lambda(body=body):
                return self._passes(body)
            case ast.Call(func, args, keywords):
                for keyword in keywords:
                    if not self._passes(keyword.value):
                        keyword.value = ast.Name(keyword.arg or "options")
                is_class = ast.unparse(func).rpartition(".")[2][:1].isupper()  # and no array
                return all((is_class and _are_numbers(arg)) or self._passes(arg) for arg in args)
            case ast.Tuple([ast.Constant(str()), step, *columns]) if _is_step(step):
                return self._passes(step) and all(
                    _are_numbers(each) or self._passes(each) for each in columns
                )
            case ast.Tuple() if _are_numbers(node):
                return True
            case ast.Tuple(items) | ast.List(items):
                return all(
                    item.value in self.columns
                    if isinstance(item, ast.Constant)
                    else _holds_step(item) and self._passes(item)
                    for item in items
                )
        return False


def _is_ours(call: ast.Call) -> bool:
    return ast.unparse(call.func).startswith("nbboot.")


def _is_step(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return node.value in ("drop", "passthrough", None)
    return isinstance(node, ast.Call | ast.Name)


def _holds_step(node: ast.expr) -> bool:
    return any(map(_is_step, node.elts[1:2] if isinstance(node, ast.Tuple) else [node]))


def _are_numbers(node: ast.expr) -> bool:
    items = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    return all(re.fullmatch(r"[-+.e\d]+", ast.unparse(item)) for item in items)

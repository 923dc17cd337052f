"""Read a model formula, and refuse all that is not on a short list.

formulaic would evaluate each factor as Python. So it is never shown one: it gets the operators
between placeholders, and the factors are checked here and worked out by `models.formula`.
"""

import ast
import math
import re
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from nbboot.checks.arguments import find_column
from nbboot.errors import InputError

MOST_CHARACTERS, MOST_FACTORS, MOST_NODES, MOST_DEPTH = 5_000, 200, 60, 8
MOST_TERMS, MOST_INTERACTING, MOST_POWER, MOST_DF = 300, 4, 10, 20
# formulaic expands (a + b + ...)**k by way of every k-tuple.
MOST_TUPLES = 20_000

ELEMENTWISE: dict[str, Callable[..., Any]] = {"I": np.positive} | {
    prefix + name: getattr(np, name)
    for prefix in ("", "np.")
    for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
}
OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
}
SCALINGS = ("center", "scale")
_BOUNDS = ("lower_bound", "upper_bound")
# The functions that give several columns, and what each takes after its input, in order.
BASES = {
    "cr": ("df", "knots", *_BOUNDS, "constraints"),
    "cc": ("df", "knots", *_BOUNDS, "constraints"),
    "bs": ("df", "knots", "degree", "include_intercept", *_BOUNDS, "extrapolation"),
    "poly": ("degree", "raw"),
    "C": ("contrasts", "levels"),
}
_TREATMENTS = ("contr.treatment", "Treatment")
_FUNCTIONS = [name for name in (*BASES, *SCALINGS, *ELEMENTWISE) if "." not in name]
_EXAMPLE = "such as 'cr(age, df=3) + dose * sex'"

_TOKEN = re.compile(
    r"""\s*(?:(?P<quoted>`[^`]+`)|(?P<text>'[^'\\\n]*'|"[^"\\\n]*")"""
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<function>[^\W\d][\w.]*(?=\s*\())|(?P<keyword>\w+(?=\s*=(?!=))|(?:True|False)(?![\w.]))"
    r"|(?P<name>[^\W\d][\w.]*)|(?P<sign>\*\*|[<>=!]=|\S))"
)
Token = tuple[str, str]


@dataclass(frozen=True)
class Formula:
    """`skeleton` has f0, f1, ... for the `factors`, which go by formulaic's names for them.

    In a factor, a `Name` that is not called holds a column's name, in backticks if it had them.
    """

    target: str | None
    skeleton: str
    factors: dict[str, ast.expr]

    def columns(self, known: Collection[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        """Those that it uses, in the table's order, and those that only occur as C(column)."""
        uses = [
            (find_column("formula", name, known), called(node) == "C" and _is_plain(node))
            for node in self.factors.values()
            for name in variables(node)
        ]
        used = [name for name in known if name in dict(uses)]
        return used, [name for name in used if (name, False) not in uses]

    def check_target(self, target: Hashable) -> None:
        if self.target and self.target.strip().casefold() != str(target).strip().casefold():
            raise InputError(
                f"formula has {self.target!r} before the ~, but the target is {target!r}. Give "
                "only what follows the ~."
            )


def without_labels(text: str) -> str:
    """With the settings of each C(...), which may name categories, cut to three dots."""
    calls: list[str] = []
    kept = last = ""
    for token in _TOKEN.finditer(text):
        word = token[0].strip()
        if word in (")", "]") and calls:
            calls.pop()
        if "cut" not in calls:
            kept += token[0]
        if word in ("(", "["):
            calls.append(last)
        elif word == "," and calls[-1:] == ["C"]:
            kept, calls[-1] = kept + " ..." * ("cut" not in calls), "cut"
        last = word
    return kept


def called(node: ast.expr) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def variables(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id.strip("`")
    for child in node.args[:1] if isinstance(node, ast.Call) else ast.iter_child_nodes(node):
        yield from variables(child)


def _is_plain(call: Any) -> bool:
    return isinstance(call.args[0], ast.Name)


def _refusal(problem: str, remedy: str = f"Give one {_EXAMPLE}.") -> InputError:
    return InputError(f"formula {problem}. {remedy}")


def _too_large(what: str) -> InputError:
    return _refusal(f"is too large: it has {what}", "Give a smaller one.")


def read_formula(text: Any) -> Formula:
    if not isinstance(text, str):
        raise _refusal(f"is a {type(text).__name__}, not text")
    if len(text) > MOST_CHARACTERS:
        raise _too_large(f"over {MOST_CHARACTERS:,} characters")
    return _read(text.strip())


@lru_cache(maxsize=16)
def _read(text: str) -> Formula:
    tokens = [(str(found.lastgroup), found[0].strip()) for found in _TOKEN.finditer(text)]
    target = None
    if ("sign", "~") in tokens:
        place = tokens.index(("sign", "~"))
        left, tokens = tokens[:place], tokens[place + 1 :]
        if left and (len(left) > 1 or left[0][0] not in ("name", "quoted")):
            raise _refusal(
                "has more than the target's name before the ~",
                "Give only what follows the ~; the target, event and exposure are options.",
            )
        target = left[0][1].strip("`") if left else None
    depths = np.cumsum([(word in "([") - (word in ")]") for _, word in tokens], dtype=int)
    if depths.max(initial=0) > MOST_DEPTH:
        raise _too_large(f"brackets over {MOST_DEPTH} deep")
    if depths.min(initial=0) < 0 or depths[-1:].any():
        raise _refusal("has brackets that do not match")
    factors: dict[str, ast.expr] = {}
    pieces, place = [], 0
    while place < len(tokens):
        (kind, word), end = tokens[place], place
        if kind == "function":
            end += 1 + int((depths[place + 1 :] == depths[place]).argmax())
        if kind in ("function", "name", "quoted"):
            node = _factor(tokens[place : end + 1])
            name = ast.unparse(node) if kind == "function" else word.strip("`")
            if ast.dump(factors.setdefault(name, node)) != ast.dump(node) and (
                kind == "function" or called(factors[name])
            ):
                raise _refusal(f"has both a column and a term called {name!r}", "Rename it.")
            word = f"f{list(factors).index(name)}"
        elif word == ".":
            raise _refusal("has a dot for the other columns", "Name each column.")
        elif not (word.isdigit() or word in ("+", "-", "*", "/", ":", "**", "^", "(", ")")):
            raise _refusal(
                f"has {word!r} between its terms",
                "Join them with + - * : / or **, put arithmetic in I(...), and put a name with "
                "spaces or signs in backticks.",
            )
        pieces.append(word)
        place = end + 1
    if not factors:
        raise _refusal("names no column")
    if len(pieces) > 2 * MOST_FACTORS:
        raise _too_large(f"over {MOST_FACTORS} parts")
    return Formula(target, " ".join(pieces), factors)


def _factor(tokens: list[Token]) -> ast.expr:
    """Python parses it with placeholders for all names, so that a column may be called anything."""
    written = "".join(word for _, word in tokens)
    for kind, word in tokens:
        if kind == "function" and word not in (*BASES, *SCALINGS, *ELEMENTWISE, *_TREATMENTS):
            raise _refusal(
                f"calls {word!r}, which a formula may not",
                f"Use only {', '.join(_FUNCTIONS)}; C(x) makes categories of x, and cr is the "
                "natural cubic spline.",
            )
    if len(tokens) > 2 * MOST_NODES:
        raise _too_large(f"a term of over {MOST_NODES} parts")
    named = ("function", "name", "quoted")
    names = {f"n{place}": word for place, (kind, word) in enumerate(tokens) if kind in named}
    source = " ".join(f"n{p}" if kind in named else word for p, (kind, word) in enumerate(tokens))
    try:
        node = ast.parse(source, mode="eval").body
        if any(kind == "sign" and word in "#\\" for kind, word in tokens):
            raise ValueError
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                part.id = names[part.id]
        if called(node) in BASES:
            arguments(node)
            _check_arithmetic(node.args[0])  # type: ignore[attr-defined]
        else:
            _check_arithmetic(node)
    except InputError:
        raise
    except (SyntaxError, ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise _refusal(
            f"has the term {written!r}, which is not allowed",
            "A function takes a column, or arithmetic on columns and numbers, and then plain "
            "settings, as in cr(log(dose + 1), df=3) or C(site, contr.treatment('Oslo')). Write a "
            "power as I(x**2).",
        ) from error
    if not list(variables(node)):
        raise _refusal(f"has the term {written!r}, which names no column", "Leave it out.")
    return node


def _check_arithmetic(node: ast.expr) -> None:
    parts: list[ast.expr]
    match node:
        case ast.Name():
            parts = []
        case ast.Constant(value) if _is_number(value):
            parts = []
        case ast.BinOp(left, ast.Pow(), right):
            if abs(ast.literal_eval(right)) > MOST_POWER:
                raise _too_large(f"a power over {MOST_POWER}")
            parts = [left, right]
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
            parts = [left, right]
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            parts = [operand]
        case ast.Call(ast.Name(name), [operand], []) if name in (*ELEMENTWISE, *SCALINGS):
            parts = [operand]
        case _:
            raise ValueError
    for part in parts:
        _check_arithmetic(part)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_label(value: Any) -> bool:
    return type(value) in (str, bool) or _is_number(value)


def _is_list(value: Any, is_item: Callable[[Any], bool]) -> bool:
    return type(value) in (list, tuple) and all(map(is_item, value))


_SETTINGS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "df": (lambda v: type(v) is int and 1 <= v <= MOST_DF, f"a whole number from 1 to {MOST_DF}"),
    "degree": (
        lambda v: type(v) is int and 1 <= v <= MOST_POWER,
        f"a whole number from 1 to {MOST_POWER}",
    ),
    "knots": (
        lambda v: _is_list(v, _is_number) and len(v) <= MOST_DF,
        f"a list of at most {MOST_DF} numbers",
    ),
    **dict.fromkeys(_BOUNDS, (_is_number, "a number")),
    **dict.fromkeys(("raw", "include_intercept"), (lambda v: type(v) is bool, "True or False")),
    "constraints": (lambda v: v == "center", "'center'"),
    "extrapolation": (lambda v: v in ("extend", "clip"), "'extend' or 'clip'"),
    "contrasts": (lambda v: v is None or _is_label(v), "contr.treatment(label)"),
    "levels": (lambda v: _is_list(v, _is_label), "a list of labels"),
}


def arguments(call: Any) -> dict[str, Any]:
    """The checked settings of one of the `BASES`. For `contrasts`, that is the reference label."""
    function = call.func.id
    takes = BASES[function]
    given = list(zip(takes[: len(call.args) - 1], call.args[1:], strict=True))
    found = {}
    for name, node in given + [(keyword.arg, keyword.value) for keyword in call.keywords]:
        if name not in takes or name in found:
            remedy = f"It takes each of {', '.join(takes)} once."
            raise _refusal(f"gives {function} the setting {name!r}", remedy)
        if name == "contrasts":
            if called(node) not in _TREATMENTS:
                raise ValueError
            by_name = (k.value if k.arg in ("base", "reference") else k for k in node.keywords)
            [node] = [*node.args, *by_name] or [ast.Constant(None)]
        found[name] = value = ast.literal_eval(node)
        is_valid, wanted = _SETTINGS[name]
        if not is_valid(value):
            raise _refusal(f"gives {function} {name}={value!r}", f"Give {wanted}.")
    return found


def expand(formula: Formula) -> Any:
    """formulaic's terms of the skeleton, once it is clear that they are few."""
    from formulaic import Formula as Terms
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    try:
        _most_terms(DefaultFormulaParser().get_ast(formula.skeleton))
        terms: Any = Terms(formula.skeleton)
    except (FormulaicError, TypeError) as error:
        raise _refusal(
            "lacks a term or an operator somewhere",
            f"Give one {_EXAMPLE}, and put a name with spaces in backticks.",
        ) from error
    if "1" not in list(map(str, terms)):
        raise _refusal("has no intercept, which every model here has", "Leave out the 0 or -1.")
    if len(terms) == 1:
        raise _refusal("has no term left")
    if any(len(term.factors) > MOST_INTERACTING for term in terms):
        raise _too_large(f"an interaction of over {MOST_INTERACTING} factors")
    return terms


def _most_terms(node: Any) -> int:
    if not hasattr(node, "operator"):
        if node.token.isdigit() and node.token != "1":
            raise _refusal(f"has the number {node.token} as a term", "Put arithmetic in I(...).")
        return 1
    sign, first, last = node.operator.symbol, _most_terms(node.args[0]), node.args[-1]
    if sign in ("**", "^"):
        power = getattr(last, "token", "")
        if power not in map(str, range(1, MOST_INTERACTING + 1)):
            raise _refusal(
                f"raises terms to a power that is not 1 to {MOST_INTERACTING}",
                "There ** gives interactions; for the power of a column, write I(x**5).",
            )
        most = sum(math.comb(first, size + 1) for size in range(int(power)))
        most = most if first ** int(power) <= MOST_TUPLES else MOST_TUPLES
    else:
        second = _most_terms(last) if len(node.args) > 1 else 0
        most = (first + second) * (sign != ":") + first * second * (sign in "*:")
    if most > MOST_TERMS:
        raise _too_large(f"over {MOST_TERMS} terms")
    return most

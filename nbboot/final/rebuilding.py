"""A result's family, made again from its `repr`. The text is parsed, and never run."""

import ast
import re
from importlib import import_module
from typing import Any

from nbboot.errors import InputError
from nbboot.models.family import Family
from nbboot.models.user.adapter import Single, as_family
from nbboot.models.user.candidates import Candidates
from nbboot.models.user.sweep import Sweep
from nbboot.topics.reading import Result

# All that a result can have called, and only with literals as arguments.
FAMILIES = (
    "Auto",
    "Constant",
    "Linear",
    "Logistic",
    "Neighbors",
    "Network",
    "Polynomial",
    "Ridge",
    "Spline",
)
# What `--model forest` stands for.
FORESTS = ("ForestRegressor", "ForestClassifier")
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def rebuilt(result: Result) -> Family:
    try:
        family = _family(ast.parse(_written(result), mode="eval").body)
    except _UNREADABLE:
        family = None
    # scikit-learn has a Ridge too, and a user's own family may have any name.
    if (
        family is None
        or family.level_name != result.settings["level_name"]
        or (result.settings["built_in"] is False and not family.foreign)
    ):
        raise InputError(
            f"This result is of your own model, {result.family}, and a result holds no code. Give "
            "that model again: final_model(result, model), or --model module:object."
        )
    return family


def _written(result: Result) -> str:
    """Before format 3, every kind of `Auto` learnt from at most 10,000 rows."""
    written = str(result.settings["model"])
    if result.facts["learnt_rows"] is not None or result.training_rows <= 10_000:
        return written
    return re.sub(r"\bAuto\((\[.*?\])?\)", lambda kinds: f"Auto({kinds[1]}, 10_000)", written)


def as_validated(model: Any, result: Result) -> Family:
    """The user's model as a family. An estimator is swept again, if the result says that it was."""
    family, name = as_family(model), result.settings["level_name"]
    written = str(result.settings["model"])
    if type(family) is not Single or not written.startswith("Sweep("):
        return family
    try:
        values = ast.literal_eval(written.rpartition(f", {name!r}, ")[2].removesuffix(")"))
    except _UNREADABLE:
        return family
    return Sweep(model, name, values)


def _family(node: ast.expr) -> Family:
    match node:
        case ast.Call(ast.Name("Candidates"), [ast.Dict(names, members)], []):
            pairs = zip(names, members, strict=True)
            return Candidates({ast.literal_eval(n or ""): _member(member) for n, member in pairs})
        case ast.Call(ast.Name("Sweep"), [forest, name, values], []):
            return Sweep(_forest(forest), ast.literal_eval(name), ast.literal_eval(values))
        case ast.Call(ast.Name(called)) if called in FAMILIES:
            return as_family(_called(getattr(import_module("nbboot"), called), node))
    return as_family(_forest(node))


def _member(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Attribute(ast.Name("nbboot"), called)) if called in FAMILIES:
            return _called(getattr(import_module("nbboot"), called), node)
    return _forest(node)


def _forest(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name(called)) if called in FORESTS:
            from nbboot.models import forest  # it imports scikit-learn

            return _called(getattr(forest, called), node)
    raise ValueError("It is not one of nbboot's models.")


def _called(kind: type, call: ast.Call) -> Any:
    values = [ast.literal_eval(value) for value in call.args]
    named = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
    return kind(*values, **named)

"""A model as JSON data, from which a built-in one is made again.

A model is `{"model": name, "arguments": {...}}`. Tuples and dicts are tagged, since JSON has no
tuples, and only text for keys. The user's own object is `OWN`, since a result holds no code.
"""

from importlib import import_module
from typing import Any

from nbboot.models.user.adapter import Single
from nbboot.models.user.candidates import Candidates
from nbboot.models.user.parts import constructor_names, library
from nbboot.models.user.sweep import Sweep

FAMILIES = (
    "Auto",
    "Candidates",
    "Constant",
    "Cox",
    "Linear",
    "Logistic",
    "Neighbors",
    "Network",
    "Ordinal",
    "Poisson",
    "Polynomial",
    "Ridge",
    "Spline",
    "Sweep",
)
# All that a spec can call, each with the module that gives it on demand.
BUILT_IN = dict.fromkeys(FAMILIES, "nbboot") | dict.fromkeys(
    ("ForestRegressor", "ForestClassifier"), "nbboot.models.forest"
)
BUILT_IN["Formulated"] = "nbboot.models.formula"
OWN = {"own": True}


def spec_of(value: Any) -> Any:
    """Of a model, or of one of its arguments."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list():
            return list(map(spec_of, value))
        case tuple():
            return {"tuple": spec_of(list(value))}
        case dict():
            return {"dict": [spec_of(list(pair)) for pair in value.items()]}
        case Single() if type(value) is Single:
            return spec_of(value.maker.source)
    if library(value) != "nbboot" or (name := type(value).__name__) not in BUILT_IN:
        return OWN
    return {"model": name, "arguments": {k: spec_of(v) for k, v in _arguments(value).items()}}


def _arguments(model: Any) -> dict[str, Any]:
    if isinstance(model, Candidates):
        return {"models": model.members}
    if isinstance(model, Sweep):
        [(name, values), *_] = model.values.items()
        swept = {"param": model.values} if model.is_grid else {"param": name, "values": values}
        return {"estimator": model.maker.source, **swept}
    # Every other keeps each argument under its own name, with levels in a tuple.
    held = {name: getattr(model, name) for name in constructor_names(model)}
    return {name: list(value) if type(value) is tuple else value for name, value in held.items()}


def from_spec(spec: Any) -> Any:
    """Raises `ValueError` or `TypeError` if it holds the user's own object, or is damaged."""
    match spec:
        case None | bool() | int() | float() | str():
            return spec
        case list():
            return list(map(from_spec, spec))
        case {"tuple": items}:
            return tuple(from_spec(items))
        case {"dict": pairs}:
            return dict(from_spec(pairs))
        case {"model": name, "arguments": dict(arguments)} if name in BUILT_IN:
            kind = getattr(import_module(BUILT_IN[name]), name)
            return kind(**{key: from_spec(value) for key, value in arguments.items()})
    raise ValueError("It is not one of nbboot's models.")


def is_fixed_by_spec(family: Any) -> bool:
    """Whether its fits run only nbboot's own code, so that the spec says all there is to them."""
    if isinstance(family, Candidates):
        return all(map(is_fixed_by_spec, family.members.values()))
    return not family.foreign and spec_of(family) is not OWN

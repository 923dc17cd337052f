"""`--model`: from a name to a family or an estimator."""

import inspect
from typing import Any

import numpy as np

from nbboot.checks.arguments import whole
from nbboot.data.sample import Sample
from nbboot.errors import InputError, suggest
from nbboot.models.family import Family
from nbboot.models.user.maker import is_function
from nbboot.options.call import Spelt, public
from nbboot.options.levels import parse_levels
from nbboot.options.user_code import is_reference, split_reference

FAMILIES = (
    "constant",
    "linear",
    "polynomial",
    "spline",
    "ridge",
    "logistic",
    "neighbors",
    "network",
)
NAMES = ("auto", *FAMILIES, "forest")
SINGLE_LEVEL = ("constant", "linear")
PENALISED = ("ridge", "logistic")

# A lone input with this many different numbers is left to splines.
SPLINE_LEAST_VALUES = 5


def check_model(name: str, complexity: str | None, sweep: str | None) -> None:
    """What can be known without the table, and without running the user's code."""
    if is_reference(name):
        split_reference("model", name)
        return
    if name.casefold() not in NAMES:
        raise InputError(
            f"model={name!r} is not known. {suggest(name, NAMES)} "
            "Name an estimator of your own as module:object."
        )
    if sweep is not None:
        raise InputError(f"sweep={sweep!r} only applies to an estimator of your own. Leave it out.")
    if name.casefold() == "forest":
        _depths(complexity)
    elif name.casefold() != "auto":
        _family(name.casefold(), complexity)
    elif complexity is not None:
        raise InputError(
            f"complexity={complexity!r} needs a named model, since auto chooses among kinds of "
            "model that tune themselves. Add a model such as --model spline or --model ridge, or "
            "leave complexity out."
        )


def named_model(name: str, complexity: str | None, sample: Sample) -> tuple[Spelt, list[str]]:
    """One of `NAMES`, and a note on the choice if nbboot made it."""
    name = name.casefold()
    if name == "forest":
        from nbboot.options.forest import forest_for

        return forest_for(sample.outcome.task, _depths(complexity)), []
    if name != "auto":
        return _family(name, complexity), []
    spline = public("Spline")
    if sample.outcome.task in spline.value.tasks and _is_one_curve(sample):
        note = "Chose the spline model because it can follow a line or a curve along the one input."
        return spline(), [note]
    return public("Auto")(), []


def own_model(given: Spelt, complexity: str | None, sweep: str | None) -> Spelt:
    """The user's instance, or function, or what their class makes, swept if asked."""
    model = given if _is_model(given.value) else _made_by(given)
    if complexity is None and sweep is None:
        return model
    if complexity is None or sweep is None:
        raise InputError(
            "With a model of your own, sweep names a parameter and complexity gives its values, "
            f"but sweep={sweep!r} and complexity={complexity!r}. Give both or neither."
        )
    return public("Sweep")(model, sweep, parse_levels(complexity))


def _is_model(value: Any) -> bool:
    return not isinstance(value, type) and (hasattr(value, "fit") or hasattr(value, "fitter"))


def _made_by(maker: Spelt) -> Spelt:
    problem = InputError(
        f"model={maker.source} is not a model. Give a family, an estimator with fit and predict, "
        "or a class or function that makes one without arguments."
    )
    try:
        inspect.signature(maker.value).bind()
    except (TypeError, ValueError) as error:
        raise problem from error
    made = maker()
    if not _is_model(made.value):
        raise problem
    # An estimator's function is the model, so that it is called afresh for each fit.
    return maker if is_function(maker.value) and not isinstance(made.value, Family) else made


def _family(name: str, complexity: str | None) -> Spelt:
    family = public(name.title())
    if complexity is None:
        return family()
    if name in SINGLE_LEVEL:
        raise InputError(f"complexity={complexity!r} does not apply to {name}. Leave it out.")
    levels = parse_levels(complexity, penalties=name in PENALISED)
    try:
        return family(levels)
    except InputError as error:
        raise InputError(f"complexity={complexity!r} does not suit {name}: {error}") from error


def _depths(complexity: str | None) -> list[int | None]:
    levels = set(parse_levels(complexity)) if complexity else set()
    limited = sorted(whole("complexity", depth) for depth in levels - {None})
    return [*limited, None] if None in levels else [*limited]


def _is_one_curve(sample: Sample) -> bool:
    """Judged by the table's shape alone: a look at the targets would flatter the headline."""
    if sample.layout.numeric.tolist() != [True]:
        return False
    return len(np.unique(sample.x[~np.isnan(sample.x)])) >= SPLINE_LEAST_VALUES

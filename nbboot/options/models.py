"""`--model` and `--complexity`: from a name and written levels to a family or an estimator."""

import inspect
import math
import re
from importlib import import_module
from typing import Any

import numpy as np

from nbboot.checks import arguments
from nbboot.checks.arguments import whole
from nbboot.checks.limits import MAX_LEVELS
from nbboot.data.sample import Sample
from nbboot.errors import InputError, suggest
from nbboot.models.family import Family
from nbboot.models.user.maker import is_function
from nbboot.options.call import Expression, public
from nbboot.options.user_code import is_reference, split_reference
from nbboot.words.notes import note

FAMILIES = (
    "constant",
    "linear",
    "polynomial",
    "spline",
    "ridge",
    "logistic",
    "cox",
    "poisson",
    "ordinal",
    "neighbors",
    "network",
)
NAMES = ("auto", *FAMILIES, "forest")
SINGLE_LEVEL = ("constant", "linear")
PENALISED = ("ridge", "logistic", "cox", "poisson", "ordinal")
WORDS = {"none": None, "true": True, "false": False}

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
            "leave --complexity out."
        )


def named_model(name: str, complexity: str | None, sample: Sample) -> tuple[Expression, list[str]]:
    """One of `NAMES`, and a note on the choice if nbboot made it."""
    name = name.casefold()
    if name == "forest":
        return _forest(sample, _depths(complexity)), []
    if name != "auto":
        return _family(name, complexity), []
    spline = public("Spline")
    if sample.outcome.task in spline.value.tasks[:1] and _is_one_curve(sample):
        return spline(), [note("spline")]
    return public("Auto")(), []


def linear_model(sample: Sample) -> Expression:
    """What "auto" is with a formula: the outcome's linear family, without a penalty."""
    task = sample.outcome.task
    name = next(one for one in ("linear", *PENALISED) if task in public(one.title()).value.tasks)
    return _family(name, "0" if name in PENALISED else None)


def own_model(given: Expression, complexity: str | None, sweep: str | None) -> Expression:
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


def _made_by(maker: Expression) -> Expression:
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


def _family(name: str, complexity: str | None) -> Expression:
    family = public(name.title())
    if complexity is None:
        return family()
    if name in SINGLE_LEVEL:
        raise InputError(f"complexity={complexity!r} does not apply to {name}. Leave it out.")
    levels = parse_levels(complexity, penalties=name in PENALISED)
    try:
        return family(levels)
    except InputError as error:
        why = re.sub(r"^\w+=", "", str(error))  # the family's own name for its levels
        raise InputError(f"complexity={complexity!r} does not suit {name}: {why}") from error


def _forest(sample: Sample, depths: list[int | None]) -> Expression:
    """Without `depths`, one forest of full trees."""
    if "follow_up" in sample.outcome.questions:
        raise InputError(
            "model='forest' cannot learn from follow-up times. Use auto, or install "
            "scikit-survival and give --model sksurv.ensemble:RandomSurvivalForest."
        )
    module = "nbboot.models.forest"  # it loads scikit-learn
    kind = "ForestRegressor" if sample.outcome.is_quantity else "ForestClassifier"
    model = Expression(getattr(import_module(module), kind), f"{module}.{kind}", (module,))()
    return public("Sweep")(model, "max_depth", depths) if depths else model


def _depths(complexity: str | None) -> list[int | None]:
    levels = set(parse_levels(complexity)) if complexity else set()
    limited = sorted(whole("complexity", depth) for depth in levels - {None})
    return [*limited, None] if None in levels else [*limited]


def _is_one_curve(sample: Sample) -> bool:
    """Judged by the table's shape alone: a look at the targets would flatter the headline."""
    if sample.layout.numeric.tolist() != [True]:
        return False
    return len(np.unique(sample.x[~np.isnan(sample.x)])) >= SPLINE_LEAST_VALUES


def written_levels(name: str, value: Any) -> str:
    """The option's kind. A range stays text until the family says how to step through it."""
    written = ",".join(str(item) for item in arguments.several(value))
    pieces = [piece.strip() for piece in written.split(",")]
    if not all(pieces):
        raise InputError(f"{name}={value!r} is not valid. Give levels such as 1..8 or 1,2,4.")
    return ",".join(pieces)


def parse_levels(written: str, *, penalties: bool = False) -> list[Any]:
    """The levels in the order given. A range steps by one, or for `penalties` by 1, 3, 10, ..."""
    levels: list[Any] = []
    for piece in written.split(","):
        if ".." not in piece:
            levels.append(WORDS.get(piece.casefold(), arguments.as_number(piece)))
            continue
        first, last = (arguments.as_number(end) for end in piece.split("..", 1))
        steps = (_penalty_range if penalties else _whole_range)(piece, first, last)
        levels += steps if first <= last else steps[::-1]
    if len(levels) > MAX_LEVELS:
        raise InputError(f"complexity={written!r} has over {MAX_LEVELS} levels. Give fewer.")
    return levels


def _whole_range(piece: str, first: Any, last: Any) -> list[Any]:
    if not (isinstance(first, int) and isinstance(last, int)):
        raise InputError(
            f"complexity={piece!r} is not a range of whole numbers. "
            "Give one such as 1..8, or a list such as 0.1,0.5,2."
        )
    return list(range(min(first, last), max(first, last) + 1)[: MAX_LEVELS + 1])


def _penalty_range(piece: str, first: Any, last: Any) -> list[Any]:
    if not all(isinstance(end, int | float) and 0 < end < math.inf for end in (first, last)):
        raise InputError(
            f"complexity={piece!r} is not a range of positive numbers. "
            "Give one such as 0.01..100; to include zero, write 0,0.01..100."
        )
    low, high = sorted((float(first), float(last)))
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    steps = (float(f"{digit}e{power}") for power in powers for digit in (1, 3))
    return sorted({low, high, *(step for step in steps if low < step < high)})

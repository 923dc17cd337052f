"""Refuse an estimator with a part that has learnt from targets and is never fitted afresh."""

import dis
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from nbboot.errors import InputError
from nbboot.models.user.parts import (
    attributes,
    clones_itself,
    contents,
    is_own_clone,
    is_standard,
    kind_of,
    last_step,
    library,
    looks_fitted,
    parts,
)

_PREDICTS = frozenset({"predict", "predict_proba", "predict_log_proba", "decision_function"})


def refuse_frozen(estimator: Any) -> None:
    """A frozen scaler, encoder or embedding passes: it has seen no target that it could recall."""
    for part in parts(estimator):
        if how := _how_frozen(part, is_last=part is last_step(estimator)):
            raise InputError(
                f"The model {type(estimator).__name__} is frozen in whole or in part ({how}), so "
                "it would be scored on rows that it may have learnt. Put an unfitted estimator in "
                "that place, or use nbboot.assess on the model's predictions for new rows."
            )


def _how_frozen(part: Any, is_last: bool) -> str | None:
    name, given = type(part).__name__, attributes(part)
    if isinstance(given.get("cv"), str) and given["cv"] == "prefit":
        return f"{name} has cv='prefit'"
    for option, frozen in (("prefit", True), ("fit_base_estimators", False)):
        if given.get(option) is frozen:
            return f"{name} has {option}={frozen}"
    survives = clones_itself(part) and (
        is_own_clone(part) or looks_fitted(part.__sklearn_clone__())
    )
    if survives and (is_last or _is_supervised(part)):
        return f"{name} stays fitted when it is cloned"
    for called in _called_models(part):
        if looks_fitted(called) and kind_of(called) in ("classifier", "regressor"):
            return f"{name} calls a fitted {type(called).__name__}"
    return None


def _is_supervised(frozen: Any) -> bool:
    return any(map(_reads_targets, parts(frozen, into_frozen=True)))


def _reads_targets(part: Any) -> bool:
    if kind_of(part) in ("classifier", "regressor"):
        return True
    if not hasattr(part, "fit"):
        return False
    if library(part) == "sklearn":
        selects = "feature_selection" in type(part).__module__ and "variances_" not in vars(part)
        return bool(selects or part.__sklearn_tags__().target_tags.required)
    # Tags do not tell here, since few authors set them and `y=None` is only a habit.
    code = getattr(inspect.unwrap(part.fit), "__code__", None)
    if code is None:
        return True
    target = set(code.co_varnames[2 : code.co_argcount][:1])
    steps = [step.argval for step in dis.get_instructions(code) if "LOAD" in step.opname]
    return any(target & set(step if isinstance(step, tuple) else [step]) for step in steps)


def _called_models(part: Any) -> Iterator[Any]:
    """What its functions and its own methods may ask for predictions, which no clone reaches."""
    methods = [getattr(type(part), name, None) for name in (*_PREDICTS, "transform")]
    for function in [*contents(attributes(part)), *([] if is_standard(part) else methods)]:
        if isinstance(function, partial):
            yield from contents([function.args, function.keywords])
            function = function.func
        if isinstance(function, MethodType) and function.__name__ in _PREDICTS:
            if function.__self__ is not part and is_standard(part):
                yield function.__self__
        elif isinstance(function, FunctionType):
            yield from _named_by(inspect.unwrap(function))


def _named_by(function: Any) -> Iterator[Any]:
    if not isinstance(function, FunctionType) or not _PREDICTS & set(function.__code__.co_names):
        return
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            yield from contents(cell.cell_contents)
    names = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
    yield from contents([function.__globals__.get(name) for name in sorted(names)])

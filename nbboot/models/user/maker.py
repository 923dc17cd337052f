"""A fresh estimator for each fit, from the user's instance or function.

One is refused if any part of it is frozen, since that part would never be fitted afresh.
"""

import copy
import dis
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from nbboot.errors import InputError
from nbboot.models.user.isolation import quiet, seeded
from nbboot.models.user.parts import (
    attributes,
    clones_itself,
    comes_from,
    contents,
    deciders,
    is_default_stack,
    is_own_clone,
    is_standard,
    kind_of,
    last_step,
    library,
    looks_fitted,
    options_of,
    parts,
)

_PREDICTS = frozenset({"predict", "predict_proba", "predict_log_proba", "decision_function"})
_SUPERVISED = ("classifier", "regressor", "survival")


_WHAT_TO_GIVE = (
    "Give a family such as nbboot.Polynomial(), a scikit-learn estimator, or a function of no "
    "arguments that makes one."
)


def fresh(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator, safe=False)


def is_function(model: Any) -> bool:
    """Whether it is to be called for a model, and is not one itself."""
    is_model = any(hasattr(model, name) for name in ("fit", "predict", "named_parameters"))
    return callable(model) and not isinstance(model, type) and not is_model


def call(function: Callable[[], Any]) -> Any:
    name = getattr(function, "__name__", repr(function))
    _refuse_statsmodels(getattr(function, "__self__", function))  # such as smf.ols
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError) as error:
        raise InputError(
            f"model={name} cannot be called without arguments. {_WHAT_TO_GIVE}"
        ) from error
    try:
        with quiet(), seeded(0):
            return function()
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"model={name} failed to make a model ({type(error).__name__}: {error}). Mend it."
        ) from error


@dataclass(frozen=True, eq=False)
class Maker:
    """Makes an estimator that shares nothing with any other, with these `settings`.

    `source` is an estimator, or a function if `calls`. `copier` is applied to that estimator or to
    what the function returns, unless it is None.
    """

    source: Any
    calls: bool
    copier: Callable[[Any], Any] | None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Any) -> "Maker":
        if not is_function(model):
            _check_estimator(model, "model={!r}")
            return cls(model, False, _copier(model))
        first, second = call(model), call(model)
        name = getattr(model, "__name__", repr(model))
        _check_estimator(first, "The model function returns {!r}, which")
        if first is second:
            raise InputError(
                f"model={name} returns the same object twice, so one fit would go on from "
                "another. Make a new estimator inside the function."
            )
        # A function may put a new pipeline around steps that it does not make anew.
        own = {id(part) for part in parts(first) if not is_own_clone(part)}
        shares = any(id(part) in own for part in parts(second))
        return cls(model, True, _copier(first) if shares else None)

    def __call__(self) -> Any:
        estimator = self.source() if self.calls else self.source
        if self.copier is not None:
            estimator = self.copier(estimator)
        if self.settings:
            values = {name: fresh(value) for name, value in self.settings.items()}
            if hasattr(estimator, "set_params"):
                estimator.set_params(**values)
            else:
                for name, value in values.items():
                    setattr(estimator, name, value)
        return estimator

    def with_settings(self, settings: Mapping[str, Any]) -> "Maker":
        return replace(self, settings=settings)

    def checked(self) -> Any:
        """One estimator, which is refused if it holds something that is never fitted afresh."""
        try:
            with quiet(), seeded(0):
                estimator = self()
        except Exception as error:  # the user's code may raise anything
            remedy = (
                "Mend the function or the values."
                if self.calls or self.settings
                else "Give a function of no arguments that makes a fresh one."
            )
            raise InputError(
                f"The model cannot be made afresh ({type(error).__name__}: {error}). {remedy}"
            ) from error
        _refuse_frozen(estimator)
        return estimator

    def settled(self) -> "Maker":
        """The same, with an instance's settings made once and what it has learnt left behind."""
        return self if self.calls else Maker(estimator := self(), False, _copier(estimator))


def _copier(estimator: Any) -> Callable[[Any], Any]:
    # A clone of one of Keras's wrappers loses `fit_kwargs`, and shares the network. CatBoost copies
    # the lists and dicts that it is given, for which `clone` refuses it.
    def needs_deep_copy(part: Any) -> bool:
        if comes_from(part, "catboost"):
            return any(isinstance(value, list | dict) for value in options_of(part).values())
        return comes_from(part, "keras")

    return copy.deepcopy if any(map(needs_deep_copy, parts(estimator))) else fresh


def _refuse_statsmodels(model: Any) -> None:
    """A model or its results, or their class. A subclass with a `fit` of its own passes."""
    if str(getattr(getattr(model, "fit", model), "__module__", "")).startswith("statsmodels."):
        raise InputError(
            f"{getattr(model, '__name__', type(model).__name__)} comes from statsmodels, whose "
            "models take their rows when they are made, and so cannot be refitted. Wrap it in a "
            "class whose fit(X, y) makes the model and fits it, and whose predict(X) asks that "
            "fit. The manual's page on your own models has an example."
        )


def _check_estimator(estimator: Any, subject: str) -> None:
    for part in deciders(estimator):
        _refuse_statsmodels(part)
    if isinstance(estimator, type):
        name = estimator.__name__
        raise InputError(f"model={name} is a class. Give an instance: {name}().")
    # A stack with the default final estimator hides `predict` until it is fitted, as do
    # scikit-survival's wrappers.
    hides = any(map(is_default_stack, parts(estimator))) or kind_of(estimator) == "survival"
    if hasattr(estimator, "fit") and (hides or hasattr(estimator, "predict")):
        return
    if hasattr(estimator, "named_parameters"):
        raise InputError(
            f"The model {type(estimator).__name__} is a PyTorch module, which has no fit and "
            "predict methods. Give nbboot.Torch(build), where build makes the module."
        )
    raise InputError(f"{subject.format(estimator)} has no fit and predict methods. {_WHAT_TO_GIVE}")


def _refuse_frozen(estimator: Any) -> None:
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
        if looks_fitted(called) and kind_of(called) in _SUPERVISED:
            return f"{name} calls a fitted {type(called).__name__}"
    return None


def _is_supervised(frozen: Any) -> bool:
    return any(map(_reads_targets, parts(frozen, into_frozen=True)))


def _reads_targets(part: Any) -> bool:
    if kind_of(part) in _SUPERVISED:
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

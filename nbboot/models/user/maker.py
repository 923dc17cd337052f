"""A fresh estimator for each fit, from the user's instance or function."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from nbboot.errors import InputError
from nbboot.models.user.frozen import refuse_frozen
from nbboot.models.user.isolation import quiet, seeded
from nbboot.models.user.parts import (
    comes_from,
    deciders,
    is_default_stack,
    is_own_clone,
    options_of,
    parts,
)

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
        refuse_frozen(estimator)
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
    # A stack with the default final estimator hides `predict` until it is fitted.
    stacks = any(map(is_default_stack, parts(estimator)))
    if hasattr(estimator, "fit") and (stacks or hasattr(estimator, "predict")):
        return
    if hasattr(estimator, "named_parameters"):
        raise InputError(
            f"The model {type(estimator).__name__} is a PyTorch module, which has no fit and "
            "predict methods. Give nbboot.Torch(build), where build makes the module."
        )
    raise InputError(f"{subject.format(estimator)} has no fit and predict methods. {_WHAT_TO_GIVE}")

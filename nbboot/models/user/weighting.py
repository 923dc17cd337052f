"""Bring the weights of a fit's rows to every part of an estimator that takes them."""

import inspect
from typing import Any

from nbboot.models.user.parts import (
    attributes,
    children,
    comes_from,
    is_own_clone,
    is_standard,
    last_step,
    parts,
    steps_of,
)


def takes_weights(method: Any) -> bool:
    return callable(method) and "sample_weight" in inspect.signature(method).parameters


def _models_in(part: Any) -> list[Any]:
    return [one for one in children(part) if hasattr(one, "predict") and callable(one.predict)]


def learners(estimator: Any) -> list[Any]:
    """The parts that learn the target: a pipeline's last step, and the models in a wrapper.

    An ensemble of `n_estimators` counts as one, since it can draw its rows by their weights.
    """
    last = last_step(estimator)
    if not is_standard(last) or "n_estimators" in attributes(last):
        return [last]
    return [found for child in _models_in(last) for found in learners(child)] or [last]


def weight_keywords(estimator: Any) -> list[str]:
    """The arguments of `fit` that bring weights to the model, and to each step that takes them."""
    if steps := steps_of(estimator):
        found = [[f"{name}__{key}" for key in weight_keywords(step)] for name, step in steps]
        return found[-1] and [keyword for keywords in found for keyword in keywords]
    if not hasattr(estimator, "fit") or is_own_clone(estimator):  # "passthrough", or frozen
        return []
    if takes_weights(estimator.fit) or comes_from(estimator, "keras"):
        return ["sample_weight"]
    # A search, a vote or a transformed target hands its keywords on to the model inside.
    taken = inspect.signature(estimator.fit).parameters.values()
    hands_on = is_standard(estimator) and any(one.kind is one.VAR_KEYWORD for one in taken)
    inner = _models_in(estimator)
    return weight_keywords(inner[0]) if hands_on and inner else []


def gains_by_routing(estimator: Any) -> bool:
    """Keywords reach neither a search's scorer, nor the steps inside most other wrappers."""
    wraps = any(
        is_standard(one) and children(one) and not steps_of(one) for one in parts(estimator)
    )
    return wraps and all(hasattr(one, "set_fit_request") for one in learners(estimator))


def request_weights(estimator: Any) -> None:
    """Have scikit-learn's routing, which must be on, bring them to each fit and inner score."""
    from sklearn.metrics import get_scorer

    for part in parts(estimator):
        given = attributes(part)
        if "cv" in given and given.get("scoring") is not None:
            part.scoring = get_scorer(given["scoring"]).set_score_request(sample_weight=True)
        for method in () if steps_of(part) else ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request and takes_weights(getattr(part, method)):
                request(sample_weight=True)

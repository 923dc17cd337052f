"""A fitted `Network` as labelled tables, with its scalings and its baseline folded in."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.models import logits
from nbboot.models.network.fitter import TrainingSets
from nbboot.models.network.scored import ScoredBatch
from nbboot.models.proportional.scores import LIKELIHOODS, Baselines


def network_weights(fit: Any) -> dict[str, Any] | None:
    """None for the kept fit of any other family."""
    while not hasattr(fit, "filling") and hasattr(fit, "inner"):
        fit = fit.inner
    match [getattr(one, "args", ()) for one in getattr(getattr(fit, "inner", 0), "fits", ())]:
        case [(TrainingSets() as sets, shape, weights)]:
            inner, outer, bias = (part[0] for part in shape.split(weights))
        case _:
            return None
    scaling, inputs, outcome = sets.scaling, fit.filling.layout.inputs, sets.outcome
    slopes = inner[:, 1:].T * scaling.factor[0]
    hidden = np.vstack([inner[:, 0] - (scaling.origin + scaling.mean)[0].T @ slopes, slopes])
    terms = [
        str(item.name) if item.categories is None else f"{item.name} = {label}"
        for item in inputs
        for label in item.categories or [None]
    ]
    output, scores = np.hstack([bias, outer]), ["score"]
    fills = zip(inputs, fit.values[0], strict=False)  # the markers, which come last, have no gaps
    fill = {i.name: i.categories[int(value)] if i.categories else value for i, value in fills}
    found: dict[str, Any] = {"fill": pd.Series(fill, dtype=object)}
    if isinstance(batch := sets.batch, ScoredBatch):
        learnt = shape.forward(weights, batch.columns)[1]
        baselines = np.array(Baselines.fit(outcome, batch.likelihoods, learnt).baselines)[:, 0]
        likelihood = LIKELIHOODS[outcome.task]
        if likelihood.ratio == "rate":
            output[0, 0] += baselines[0, 0]
        elif likelihood.ratio == "odds":
            found["thresholds"] = pd.Series(baselines[0], likelihood.free_names(outcome))
        else:
            scores = ["event", "competing"][: len(baselines)]
            steps = pd.DataFrame(baselines[:, 1].T, pd.Index(baselines[0, 0], name="time"), scores)
            found["baseline"] = steps[steps.any(axis=1)]
    elif outcome.labels:
        output, scores = logits.class_scores(output), list(outcome.labels)
    else:
        output *= sets.spread[0]
        output[0, 0] += sets.centre.item()
    units = [f"unit {place + 1}" for place in range(shape.hidden)]
    return {
        "hidden": pd.DataFrame(hidden, ["intercept", *terms], units),
        "output": pd.DataFrame(output.T, ["intercept", *units], scores),
    } | found

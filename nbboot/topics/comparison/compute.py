"""Several models' headlines on the same rows, and their paired differences."""

from itertools import combinations_with_replacement

import numpy as np

from nbboot.stats.metrics import Metric
from nbboot.study.cross_validation import CrossValidation
from nbboot.study.draft import Draft
from nbboot.study.headline import Headline
from nbboot.study.measures import with_rmse
from nbboot.topics.comparison.standing import standing
from nbboot.topics.reading import Result


def fill_comparison(
    draft: Draft, outers: list[CrossValidation], metrics: list[Metric], confidence: float
) -> None:
    headlines = [Headline.measure(outer) for outer in outers]
    shared = np.all([headline.nested.rows for headline in headlines], axis=0)
    outers[0].study.require(shared.sum() > 1, "on the same rows as the other models")
    headlines = [headline.on_rows(shared) for headline in headlines]
    first = headlines[0]
    performance = [
        with_rmse({metric.name: headline.performance(metric, confidence) for metric in metrics})
        for headline in headlines
    ]
    gaps = {metric.name: _pair_differences(headlines, metric, confidence) for metric in metrics}
    if "mse" in gaps:  # a - b = (a^2 - b^2) / (a + b), so the two agree on the winner
        roots = np.array([own["rmse"][0] for own in performance])
        sums = np.add.outer(roots, roots)
        gaps["rmse"] = gaps["mse"] / np.where(sums, sums, 1)[..., None]
    names = draft.coords["metric"] = list(performance[0])
    draft.coords["rival"] = draft.coords["model"]
    pairs = np.stack([gaps[name] for name in names], axis=2)
    draft.put_estimate("performance", np.array([list(own.values()) for own in performance]))
    draft.put_estimate("difference", pairs[:, 0].copy())
    draft.put_estimate("pair_difference", pairs)
    baseline = with_rmse({metric.name: first.without_model(metric) for metric in metrics})
    chosen = [str(outer.study.levels[outer.chosen]) for outer in outers]
    draft.put(baseline=list(baseline.values()), chosen=chosen)
    draft.settings["headline_repeats"] = first.repeats
    draft.facts["higher_is_better"] = [metric.name for metric in metrics if metric.higher_is_better]


def _pair_differences(headlines: list[Headline], metric: Metric, confidence: float) -> np.ndarray:
    """(model, rival, 3), with intervals that hold for all the models against any one rival.

    Each gets an equal part of the allowed error, by Bonferroni's inequality. That covers the pick
    of a winner too: a false one must beat the true best, whose own comparisons hold together.
    """
    count = len(headlines)
    each = 1 - (1 - confidence) / (count - 1)
    estimates = [metric.estimate(headline.held_out) for headline in headlines]
    gaps = np.empty((count, count, 3))
    for rival, model in combinations_with_replacement(range(count), 2):
        mine, theirs = estimates[model], estimates[rival]
        gap = headlines[model].difference(headlines[rival], mine, theirs, each)
        gaps[rival, model], gaps[model, rival] = -gap[[0, 2, 1]], gap
    return gaps


def fill_standing(draft: Draft) -> None:
    """Last, since it reads the rest of the result just as the verdict does."""
    found = standing(Result(draft.finish()))
    draft.put(best=found.best, tied=[model not in found.beaten for model in draft.coords["model"]])

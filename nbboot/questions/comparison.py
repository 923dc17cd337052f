"""Which model is best? Their headlines on the same rows, and their paired differences."""

from itertools import combinations_with_replacement

import numpy as np

from nbboot.stats.metrics import Metric, by_name
from nbboot.study.answer import Answer
from nbboot.study.cross_validation import CrossValidation
from nbboot.study.headline import Headline


def on_shared_rows(models: dict[str, CrossValidation]) -> dict[str, Headline]:
    headlines = [Headline.measure(outer) for outer in models.values()]
    shared = np.all([headline.rows for headline in headlines], axis=0)
    headlines[0].study.require(shared.sum() > 1, "on the same rows as the other models")
    return {name: one.on_rows(shared) for name, one in zip(models, headlines, strict=True)}


def answer(models: dict[str, Headline], metrics: list[Metric], confidence: float) -> Answer:
    headlines, found = list(models.values()), Answer()
    first, outers = headlines[0], [headline.folds for headline in headlines]
    performance = [headline.performances(metrics, confidence) for headline in headlines]
    gaps = {metric.name: _pair_differences(headlines, metric, confidence) for metric in metrics}
    for name, root in ((metric.name, metric.root) for metric in metrics if metric.root):
        # a - b = (a^2 - b^2) / (a + b), so a metric and its root agree on the winner.
        roots = np.array([own[root][0] for own in performance])
        sums = np.add.outer(roots, roots)
        gaps[root] = gaps[name] / np.where(sums, sums, 1)[..., None]
    names = found.coords["metric"] = list(performance[0])
    found.coords.update(model=list(models), rival=list(models))
    pairs = np.stack([gaps[name] for name in names], axis=2)
    found.put_estimate("performance", np.array([list(own.values()) for own in performance]))
    found.put_estimate("difference", pairs[:, 0].copy())
    found.put_estimate("pair_difference", pairs)
    # As in the differences, the intervals allow for the pick of the best.
    each = 1 - (1 - confidence) / (len(headlines) - 1)
    found.put_estimate("improvement", np.array([one.improvement(each) for one in headlines]))
    baseline = by_name(metrics, first.without_model)
    chosen = [str(outer.study.levels[outer.chosen]) for outer in outers]
    found.put(baseline=list(baseline.values()), chosen=chosen)
    folds = outers[0].folds
    found.settings.update(folds=folds.count, repeats=folds.repeats, headline_repeats=first.repeats)
    if (sample := first.study.sample).time is not None:
        from nbboot.stats.last_value import last_value_errors

        y, classes = sample.outcome.values(sample.y), bool(sample.labels)
        exposure = sample.outcome.exposure(sample.y)
        found.facts["last_value"] = last_value_errors(
            y, sample.time, first.rows, folds.count, classes, sample.weights, exposure
        )
    found.facts["higher_is_better"] = [metric.name for metric in metrics if metric.higher_is_better]
    return found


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

"""Several models' headlines on the same rows, and their paired differences."""

import numpy as np

from nbboot.stats.metrics import Metric
from nbboot.study.cross_validation import CrossValidation
from nbboot.study.draft import Draft
from nbboot.study.headline import Headline
from nbboot.study.measures import with_rmse


def fill_comparison(
    draft: Draft, outers: list[CrossValidation], metrics: list[Metric], confidence: float
) -> None:
    headlines = [Headline.measure(outer) for outer in outers]
    shared = np.all([headline.nested.rows for headline in headlines], axis=0)
    outers[0].study.require(shared.sum() > 1, "on the same rows as the other models")
    headlines = [headline.on_rows(shared) for headline in headlines]
    first = headlines[0]
    performance, differences = [], []
    for headline in headlines:
        found = with_rmse({m.name: headline.performance(m, confidence) for m in metrics})
        performance.append(found)
        gaps = {m.name: headline.difference(first, m, confidence) for m in metrics}
        if "mse" in gaps:  # a - b = (a^2 - b^2) / (a + b), so the two agree on the winner
            gaps["rmse"] = gaps["mse"] / (found["rmse"][0] + performance[0]["rmse"][0] or 1)
        differences.append(gaps)
    names = draft.coords["metric"] = list(performance[0])
    for variable, by_model in (("performance", performance), ("difference", differences)):
        draft.put_estimate(variable, np.array([[own[name] for name in names] for own in by_model]))
    baseline = with_rmse({metric.name: first.without_model(metric) for metric in metrics})
    chosen = [str(outer.study.levels[outer.chosen]) for outer in outers]
    draft.put(baseline=list(baseline.values()), chosen=chosen)
    draft.settings["headline_repeats"] = first.repeats
    draft.facts["higher_is_better"] = [metric.name for metric in metrics if metric.higher_is_better]

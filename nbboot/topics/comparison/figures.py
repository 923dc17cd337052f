"""Charts of several models on the same rows."""

import numpy as np
import pandas as pd

from nbboot.charts import marks
from nbboot.charts.figure import Figure
from nbboot.results.wording import beside, in_sentence
from nbboot.topics.comparison.standing import comparisons, gap, has_field, standing
from nbboot.topics.error.forest import forest, interval_row, metric_axis, metric_title
from nbboot.topics.protocol import Chart, holding
from nbboot.topics.reading import Result


def comparison(result: Result, metric: str = "") -> Figure:
    metric, models = metric or result.main_metric, result.names("model")
    table = pd.DataFrame(
        interval_row(name, metric, result.with_bounds("performance", model=model, metric=metric))
        for name, model in zip(marks.labels(models), models, strict=True)
    )
    spoken = "; ".join(table["name"] + " " + table["tip"])
    baseline = result.baseline(metric)
    if np.isfinite(baseline):
        text = beside(metric, baseline, table["lower"][0], table["upper"][0])
        row = {"name": "(no model)", "role": "other", "value": baseline, "text": text, "tip": text}
        table = pd.concat([table, pd.DataFrame([row])], ignore_index=True)
    return forest(
        table,
        metric_axis(result, metric, table),
        "Each model on new data",
        baseline,
        alt=f"The {in_sentence(metric)} of each model: {spoken}.",
        caption=f"Lines are {result.confidence} intervals. They can overlap even when one model is "
        "surely better, because hard rows are hard for both; the paired difference decides.",
    )


def _gaps(
    result: Result, metric: str, rival: str, gaps: dict[str, tuple[float, float, float]]
) -> Figure:
    names = dict(zip(result.names("model"), marks.labels(result.names("model")), strict=True))
    table = pd.DataFrame(interval_row(names[model], metric, own) for model, own in gaps.items())
    spoken = "; ".join(table["name"] + " " + table["tip"])
    ends = marks.round_ends([0, *table[["value", "lower", "upper"]].to_numpy().ravel()], 0.08)
    title = "Difference in slope" if metric == "calibration_slope" else metric_title(result, metric)
    x = marks.number("x", title, (min(ends[0], -ends[1] / 10), ends[1]))
    together = f" that allow for {comparisons(result)} comparisons" if has_field(result) else ""
    return forest(
        table,
        x,
        f"Difference from {names[rival]}",
        0.0,
        alt=f"Each model's {in_sentence(metric)} minus that of {names[rival]}: {spoken}.",
        caption=f"Paired differences with {result.confidence} intervals{together}. Where a line "
        "crosses zero, the data cannot tell the two models apart.",
    )


def difference(result: Result, metric: str = "") -> Figure:
    metric, (first, *others) = metric or result.main_metric, result.names("model")
    gaps = {model: result.with_bounds("difference", model=model, metric=metric) for model in others}
    return _gaps(result, metric, first, gaps)


def behind_best(result: Result, metric: str = "") -> Figure:
    metric = metric or result.main_metric
    best, *others = standing(result, metric).ranked
    return _gaps(
        result, metric, best, {model: gap(result, model, best, metric) for model in others}
    )


CHARTS = (
    Chart("comparison", comparison, holding("difference")),
    Chart("difference", difference, holding("difference")),
    Chart("behind_best", behind_best, has_field, remedy="Compare three or more models."),
)

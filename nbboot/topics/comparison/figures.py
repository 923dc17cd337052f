"""Charts of several models on the same rows."""

import numpy as np
import pandas as pd

from nbboot.charts import marks
from nbboot.charts.figure import Figure
from nbboot.results.wording import beside, in_sentence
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
    spec = forest(table, metric_axis(result, metric, table), "Each model on new data", baseline)
    return Figure(
        table,
        spec,
        alt=f"The {in_sentence(metric)} of each model: {spoken}.",
        caption=f"Lines are {result.confidence} intervals. They can overlap even when one model is "
        "surely better, because hard rows are hard for both; the paired difference decides."
        + marks.off_scale_note(table),
    )


def difference(result: Result, metric: str = "") -> Figure:
    metric, models = metric or result.main_metric, result.names("model")
    first, *names = marks.labels(models)
    table = pd.DataFrame(
        interval_row(name, metric, result.with_bounds("difference", model=model, metric=metric))
        for name, model in zip(names, models[1:], strict=True)
    )
    spoken = "; ".join(table["name"] + " " + table["tip"])
    ends = marks.round_ends([0, *table[["value", "lower", "upper"]].to_numpy().ravel()], 0.08)
    title = "Difference in slope" if metric == "calibration_slope" else metric_title(result, metric)
    x = marks.number("x", title, (min(ends[0], -ends[1] / 10), ends[1]))
    spec = forest(table, x, f"Difference from {first}", 0.0)
    return Figure(
        table,
        spec,
        alt=f"Each model's {in_sentence(metric)} minus that of {first}: {spoken}.",
        caption=f"Paired differences with {result.confidence} intervals. Where a line crosses "
        "zero, the data cannot tell the two models apart.",
    )


CHARTS = (
    Chart("comparison", comparison, holding("difference")),
    Chart("difference", difference, holding("difference")),
)

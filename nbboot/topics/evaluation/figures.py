"""The new error beside the promised one, and how far each input has shifted."""

import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, layer
from nbboot.results.numbers import percent
from nbboot.results.wording import in_sentence
from nbboot.topics.error.forest import forest, interval_row, metric_axis
from nbboot.topics.evaluation.reading import broken_metric, has_promise, judged_metric, promise
from nbboot.topics.protocol import Chart, holding
from nbboot.topics.reading import Result
from nbboot.topics.subgroups.figures import widened

MOST_DRAWN = 12
_COLOURS = {"Shifted": theme.WARNING, "Not clearly": theme.MUTED}


def against_promise(result: Result, metric: str = "") -> Figure:
    metric = metric or broken_metric(result) or judged_metric(result)
    rows = [interval_row("These rows", metric, result.with_bounds("performance", metric=metric))]
    if has_promise(result, metric):
        rows.append(interval_row("Promised", metric, promise(result, metric)))
    table = pd.DataFrame(rows)
    spoken = "; ".join(table["name"] + " " + table["tip"])
    is_slope = metric == "calibration_slope"
    axis, reference = metric_axis(result, metric, table), 1 if is_slope else result.baseline(metric)
    line = "the ideal slope" if is_slope else f"no model, {result.outcome.no_model}"
    return forest(
        table,
        widened(axis, [reference, *table["value"]]),
        "The error here, against the promise",
        reference,
        alt=f"The {in_sentence(metric)}: {spoken}.",
        caption=f"Each figure has its {result.confidence} interval. The dashed line is {line}.",
    )


def shift(result: Result) -> Figure:
    ds = result.ds
    found = {"input": result.names("input"), "x": ds["shift"].values, "is": ds["shifted"].values}
    table = pd.DataFrame(found).sort_values(["is", "x"], ascending=False)[:MOST_DRAWN]
    table["name"] = marks.labels(table.pop("input"))
    table["series"] = ["Shifted" if is_shifted else "Not clearly" for is_shifted in table.pop("is")]
    table["tip"] = table["name"] + ": " + table["x"].map(percent)
    x = marks.share("x", "Largest difference in a share of the rows")
    y = marks.category("name", None, list(table["name"]))
    bar = {"type": "bar", "height": 14}
    layers = [layer(bar, x=x, y=y, color=marks.legend(_COLOURS), tooltip=TIP)]
    hidden = ds.sizes["input"] > len(table)
    return Figure(
        table,
        "How far each input has shifted",
        layers,
        24 * len(table),
        alt=f"How far each input has shifted. {'; '.join(table['tip'])}.",
        caption="At 0% an input is spread as it was in training, and at 100% the two tables do not "
        "overlap. Small tables differ a good deal by chance."
        + (f" These are the {len(table)} that moved most." if hidden else ""),
    )


CHARTS = (
    Chart("promise", against_promise, holding("performance"), leads=lambda result: True),
    Chart("shift", shift, holding("shift")),
)

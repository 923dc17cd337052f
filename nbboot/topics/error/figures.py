"""Charts of the error on new data."""

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import layer
from nbboot.results.numbers import rough
from nbboot.results.wording import beside, in_sentence, name_of
from nbboot.topics import axes
from nbboot.topics.error.forest import forest, interval_row, metric_axis
from nbboot.topics.error.reading import lead_metric
from nbboot.topics.protocol import Chart, holding
from nbboot.topics.reading import Result

HEADLINE = "Expected"


def estimates(result: Result, metric: str = "") -> Figure:
    metric = metric or lead_metric(result)
    headline = result.with_bounds("performance", metric=metric)
    misleading = result.facts["misleading"]
    rows = [interval_row(HEADLINE, metric, headline)]
    others = result.ds["estimates"].sel(metric=metric).to_series().dropna()
    if result.settings["time"]:  # only the headline is scored as the future will score it
        others = others[others.index == "baseline"]
    for scheme in sorted(others.index, key=lambda scheme: scheme != "baseline"):
        text = beside(metric, others[scheme], *headline[1:])
        role = "misleading" if scheme in misleading else "other"
        rows.append(
            {
                "name": name_of(scheme),
                "role": role,
                "value": others[scheme],
                "text": text,
                "tip": text,
            }
        )
    table = pd.DataFrame(rows)
    spoken = "; ".join(table["name"] + " " + table["tip"])
    x = metric_axis(result, metric, table)
    reference = 1.0 if metric == "calibration_slope" else result.baseline(metric)
    where = "later" if result.settings["time"] else "new"
    sentences = [f"The top line is the figure to quote, with its {result.confidence} interval."]
    if metric == "calibration_slope":
        sentences.append("The dashed line is the ideal slope.")
    elif np.isfinite(reference):
        sentences.append(f"The dashed line is no model, {result.outcome.no_model}.")
    if (others.index != "baseline").any():
        sentences.append("The rest are other common estimates.")
    if (table["role"] == "misleading").any():
        sentences.append("The amber ones are not to be trusted for this model.")
    return forest(
        table,
        x,
        f"Error on {where} data, against no model",
        reference,
        alt=f"Estimates of the {in_sentence(metric)}: {spoken}.",
        caption=" ".join(sentences),
    )


def error_distribution(result: Result) -> Figure:
    draws = result.outcome.as_error(result.ds["error_draws"].dropna("draw").values)
    ends = marks.round_ends(np.quantile(draws, [0.002, 0.998]))
    counts, edges = np.histogram(draws, bins=30, range=ends)
    table = pd.DataFrame({"x": edges[:-1], "end": edges[1:], "share": counts / len(draws)})
    x = marks.number("x", axes.error_title(result), ends)
    y = marks.number("share", "Share of resamples", marks.round_ends([0, table["share"].max()]))
    bars = {"type": "rect", "color": theme.ACCENT}
    layers = [layer(bars, x=x, x2={"field": "end"}, y=y, y2={"datum": 0})]
    return Figure(
        table,
        "The held-out error, resampled",
        layers,
        160,
        alt=f"A histogram of the held-out error, centred on {rough(np.median(draws))}.",
        caption="How the held-out error varies when the rows it is measured on are resampled.",
    )


CHARTS = (
    Chart("estimates", estimates, holding("estimates")),
    Chart("error_distribution", error_distribution, holding("error_draws")),
)

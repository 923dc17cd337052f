"""The error in each group, against that of all rows."""

import numpy as np
import pandas as pd

from nbboot.charts import marks
from nbboot.charts.figure import Figure
from nbboot.charts.marks import Spec
from nbboot.results.numbers import count
from nbboot.results.wording import in_sentence
from nbboot.topics.error.forest import forest, interval_row, metric_axis
from nbboot.topics.error.reading import lead_metric
from nbboot.topics.protocol import Chart
from nbboot.topics.reading import Result
from nbboot.topics.subgroups.reading import has_subgroups, in_group

MOST_DRAWN = 12


def widened(axis: Spec, values: list[float]) -> Spec:
    """The worst figure is what the reader came for, so only intervals may run off the scale."""
    ends, wanted = axis["scale"]["domain"], pd.Series(values).dropna()
    if wanted.between(*ends).all():
        return axis
    domain = list(marks.round_ends([*ends, *wanted], 0.05))
    return axis | {"scale": axis["scale"] | {"domain": domain}}


def subgroups(result: Result, metric: str = "") -> Figure:
    """A metric that no group has, such as the calibration slope, gives way to the usual one."""
    every = result.ds["subgroup_performance"]
    if not metric or every.sel(metric=metric).isnull().all():
        metric = lead_metric(result)
    values = every.sel(metric=metric).to_series().dropna()
    worst = values.sort_values(ascending=result.higher_is_better(metric), kind="stable")
    names, by = list(map(str, worst.index[:MOST_DRAWN])), result.settings["by"]
    table = pd.DataFrame(
        interval_row(label, metric, in_group(result, name, metric))
        for name, label in zip(names, marks.labels(names), strict=True)
    )
    sizes = result.ds["subgroup_rows"].sel(subgroup=names).values
    table["tip"] += np.array([f" in {count(rows, 'row')}" for rows in sizes])
    spoken = "; ".join(table["name"] + " " + table["tip"])
    overall = float(result.ds["performance"].sel(metric=metric))
    axis = widened(metric_axis(result, metric, table), list(table["value"]))
    which = "each group" if len(names) == len(values) else f"the worst {len(names)} groups"
    return forest(
        table,
        axis,
        f"Error by {marks.label(by)}",
        overall,
        alt=f"The {in_sentence(metric)} by {by}: {spoken}.",
        caption=f"The {in_sentence(metric)} in {which} of '{by}', worst first, with "
        f"{result.confidence} intervals. The dashed line is that of all rows.",
    )


CHARTS = (
    Chart("subgroups", subgroups, has_subgroups, remedy="Pass by= to name a column of groups."),
)

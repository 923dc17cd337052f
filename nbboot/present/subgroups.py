"""Is any group of the rows served worse than the others?"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks
from nbboot.charts.controls import Tab
from nbboot.charts.figure import Figure
from nbboot.present.axes import forest, interval_row, metric_axis, widened
from nbboot.present.pickers import by_metric, metric_picker
from nbboot.present.privacy import TO_SHOW, too_few
from nbboot.present.readings import is_exact, known_metrics, lead_metric
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Method, Plot, Table, Topic
from nbboot.results.contents.error import SUBGROUPS
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.words.names import beside, in_sentence, metric_text, short_name
from nbboot.words.numbers import count

# Among many rows a trifling difference is clear too; under this ratio it is not worth a sentence.
WORTH_SAYING = 1.2


def has_subgroups(result: Result) -> bool:
    return "subgroup_rows" in result.ds


def in_group(result: Result, name: str, metric: str) -> tuple[float, float, float]:
    return result.with_bounds("subgroup_performance", subgroup=name, metric=metric)


def telling_metric(result: Result) -> str:
    """The metric to quote of the worst group.

    It was picked by the size of its misses, which an error rate need not show.
    """
    worst, lead, outcome = result.facts["worst_subgroup"], lead_metric(result), result.outcome
    if outcome.headline_metric == outcome.error_metric or outcome.error_metric not in worst["rest"]:
        return lead
    shows = in_group(result, worst["name"], lead)[1] > worst["rest"].get(lead, math.nan)
    return lead if shows else outcome.error_metric


def served_worse(result: Result) -> str | None:
    """The group that is served clearly worse than the rest, if there is one."""
    worst = result.facts["worst_subgroup"]
    if worst is None or not has_subgroups(result) or is_exact(result):
        return None
    metric = telling_metric(result)
    is_clear = worst["chance"] <= (1 - result.settings["confidence"]) / 2
    rest = worst["rest"].get(metric, math.nan)
    matters = in_group(result, worst["name"], metric)[0] > WORTH_SAYING * rest
    return str(worst["name"]) if is_clear and matters else None


def finding(result: Result) -> str:
    if (name := served_worse(result)) is None:
        return ""
    metric = telling_metric(result)
    figures = in_group(result, name, metric)
    rest = beside(metric, result.facts["worst_subgroup"]["rest"][metric], *figures[1:])
    return (
        f"The model does clearly worse where '{result.settings['by']}' is '{name}': its "
        f"{in_sentence(metric)} there is {metric_text(metric, *figures)}, against {rest} in the "
        "other groups."
    )


def _methods(result: Result) -> Iterator[Method]:
    yield Method(
        f"The same predictions were also scored within each group of '{result.settings['by']}'. "
        "Whether the worst group stood out was judged by a permutation test of the largest excess "
        "in the size of the misses, which allows for the number of groups."
    )


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    def group(name: str) -> dict[str, Any]:
        performance = {
            metric: dict(zip(("estimate", "lower", "upper"), figures, strict=True))
            for metric in result.names("metric")
            for figures in [in_group(result, name, metric)]
        }
        return {"rows": int(result.ds["subgroup_rows"].sel(subgroup=name)), **performance}

    yield "by", result.settings["by"]
    yield "subgroups", {name: group(name) for name in result.names("subgroup")}


_SHOWN = ("rmse", "mae", "error_rate", "brier", "auc")


def _table(result: Result) -> Table:
    def cell(name: str, metric: str) -> str:
        figures = in_group(result, name, metric)
        return "n/a" if math.isnan(figures[0]) else metric_text(metric, *figures)

    usual = [metric for metric in known_metrics(result) if metric in _SHOWN]
    metrics = list(dict.fromkeys([lead_metric(result), *usual, *result.asked_metrics]))
    names, worse = result.names("subgroup"), served_worse(result)
    rows = [
        [name, f"{size:,}", *(cell(name, metric) for metric in metrics)]
        for name, size in zip(names, result.ds["subgroup_rows"].values, strict=True)
    ]
    notes = []
    if pooled := result.facts["pooled_subgroups"]:
        notes.append(f"One line takes in {count(pooled, 'group')} too small to show alone.")
    if result.facts["unshown_rows"]:
        notes.append(f"Under {LEAST_ROWS} rows belong to groups too small to show, even pooled.")
    columns = [result.settings["by"], "Rows", *map(short_name, metrics)]
    caption = f"Each group, with {result.confidence} intervals"
    return Table(caption, columns, rows, notes, None if worse is None else names.index(worse))


def _why_none(result: Result) -> str:
    by = result.settings["by"]
    if result.is_public and (result.settings["groups"] or not has_subgroups(result)):
        return f"Figures by '{by}' could describe {too_few(result)}. {TO_SHOW}"
    return (
        f"'{by}' has no two groups of at least {LEAST_ROWS} rows to compare. If it is a "
        "measurement, cut it into bands first."
    )


def _section(result: Result) -> Iterator[Block]:
    by = result.settings["by"]
    if by is None:
        return
    yield Heading("subgroups", "Is any group served worse?")
    if not has_subgroups(result) or result.facts["worst_subgroup"] is None:
        yield _why_none(result)
        return
    yield finding(result) or (
        f"No group of '{by}' is served clearly worse than the rest. One of several groups "
        "always looks worst, and a small one can hide a real difference."
    )
    yield Plot("subgroups")
    yield _table(result)


MOST_DRAWN = 12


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


def tabs(result: Result) -> Iterator[Tab]:
    if has_subgroups(result):
        yield Tab("Groups", [by_metric(result, subgroups)], [[result.once(metric_picker)]], place=6)


TOPIC = Topic(
    kinds=SUBGROUPS.kinds,
    applies=has_subgroups,
    verdict=lambda result: [finding(result)],
    methods=_methods,
    record=_record,
    section=_section,
    charts=(
        Chart("subgroups", subgroups, has_subgroups, remedy="Pass by= to name a column of groups."),
    ),
    tabs=tabs,
)

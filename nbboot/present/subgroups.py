"""Is any group of the rows served worse than the others?"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from nbboot.charts import marks
from nbboot.charts.controls import Tab
from nbboot.charts.figure import Figure
from nbboot.present import recalibration
from nbboot.present.axes import forest, interval_row, metric_axis, widened
from nbboot.present.pickers import by_metric, metric_picker
from nbboot.present.privacy import TO_SHOW, too_few
from nbboot.present.readings import by_metrics, is_exact, known_metrics, lead_metric, read_out
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Method, Plot, Table, Topic
from nbboot.results.contents.error import SUBGROUPS
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say, say_n
from nbboot.words.names import in_sentence, name_of, own_label, short_name
from nbboot.words.numbers import Estimate, whole

# Among many rows a trifling difference is clear too; under this ratio it is not worth a sentence.
WORTH_SAYING = 1.2
MOST_DRAWN = 12
_TABULATED = ("rmse", "mae", "error_rate", "brier", "deviance", "rps", "auc")


def has_subgroups(result: Result) -> bool:
    return "subgroup_rows" in result.ds


def in_group(result: Result, name: str, metric: str) -> Estimate:
    return result.estimate(metric, "subgroup_performance", subgroup=name)


def telling_metric(result: Result) -> str:
    """The metric to quote of the worst group.

    It was picked by the size of its misses, which an error rate need not show.
    """
    worst, lead, outcome = result.facts["worst_subgroup"], lead_metric(result), result.outcome
    if outcome.headline_metric == outcome.error_metric or outcome.error_metric not in worst["rest"]:
        return lead
    shows = in_group(result, worst["name"], lead).lower > worst["rest"].get(lead, math.nan)
    return lead if shows else outcome.error_metric


def served_worse(result: Result) -> str | None:
    """The group that is served clearly worse than the rest, if there is one."""
    worst = result.facts["worst_subgroup"]
    if worst is None or not has_subgroups(result) or is_exact(result):
        return None
    metric = telling_metric(result)
    is_clear = worst["chance"] <= (1 - result.settings["confidence"]) / 2
    rest = worst["rest"].get(metric, math.nan)
    matters = in_group(result, worst["name"], metric).value > WORTH_SAYING * rest
    return str(worst["name"]) if is_clear and matters else None


def _verdict(result: Result) -> Iterator[Finding]:
    if (name := served_worse(result)) is not None:
        metric = telling_metric(result)
        error = in_group(result, name, metric)
        yield finding(
            "served_worse",
            "The model does clearly worse where {by:quoted} is {group:quoted}: its {metric} there "
            "is {error.point}, against {rest} in the other groups.",
            by=result.settings["by"],
            group=own_label(name),
            metric=in_sentence(metric),
            error=error,
            rest=error.beside(result.facts["worst_subgroup"]["rest"][metric]),
        )


def _judgement(result: Result) -> str:
    return paragraph(_verdict(result)) or say(
        "No group of {by:quoted} is served clearly worse than the rest. One of several groups "
        "always looks worst, and a small one can hide a real difference.",
        by=result.settings["by"],
    )


def _methods(result: Result) -> Iterator[Method]:
    message = N_(
        "The same predictions were also scored within each group of {by:quoted}. Whether the worst "
        "group stood out was judged by a permutation test of the largest excess in the size of the "
        "misses, which allows for the number of groups."
    )
    yield Method(say(message, by=result.settings["by"]))


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    def group(name: str) -> dict[str, Any]:
        rows = int(result.ds["subgroup_rows"].sel(subgroup=name))
        return {"rows": rows, **by_metrics(result, "subgroup_performance", subgroup=name)}

    yield "by", result.settings["by"]
    yield "subgroups", {name: group(name) for name in result.names("subgroup")}


def _table(result: Result) -> Table:
    def cell(name: str, metric: str) -> str:
        error = in_group(result, name, metric)
        return error.point if math.isnan(error.value) else str(error)

    usual = [metric for metric in known_metrics(result) if metric in _TABULATED]
    metrics = list(dict.fromkeys([lead_metric(result), *usual, *result.asked_metrics]))
    names, worse = result.names("subgroup"), served_worse(result)
    rows = [
        [own_label(name), whole(size), *(cell(name, metric) for metric in metrics)]
        for name, size in zip(names, result.ds["subgroup_rows"].values, strict=True)
    ]
    notes = []
    if pooled := result.facts["pooled_subgroups"]:
        notes.append(
            say_n(
                "One line takes in {n} group too small to show alone.",
                "One line takes in {n} groups too small to show alone.",
                n=pooled,
            )
        )
    if result.facts["unshown_rows"]:
        message = N_("Under {n} rows belong to groups too small to show, even pooled.")
        notes.append(say(message, n=LEAST_ROWS))
    columns = [result.settings["by"], say("Rows"), *map(short_name, metrics)]
    caption = say("Each group, with {confidence} intervals", confidence=result.confidence)
    return Table(caption, columns, rows, notes, None if worse is None else names.index(worse))


def _why_none(result: Result) -> str:
    by = result.settings["by"]
    if result.is_public and (result.settings["groups"] or not has_subgroups(result)):
        why = say("Figures by {by:quoted} could describe {few}.", by=by, few=too_few(result))
        return paragraph([why, say(TO_SHOW)])
    message = N_(
        "{by:quoted} has no two groups of at least {n} rows to compare. If it is a measurement, "
        "cut it into bands first."
    )
    return say(message, by=by, n=LEAST_ROWS)


def _section(result: Result) -> Iterator[Block]:
    if result.settings["by"] is None:
        return
    yield Heading("subgroups", say("Is any group served worse?"))
    if not has_subgroups(result) or result.facts["worst_subgroup"] is None:
        yield _why_none(result)
        return
    yield _judgement(result)
    yield Plot("subgroups")
    yield _table(result)
    if "subgroup_calibration" in result.ds:
        yield recalibration.by_group(result)


def subgroups(result: Result, metric: str = "") -> Figure:
    metric = metric or lead_metric(result)
    values = result.ds["subgroup_performance"].sel(metric=metric).to_series().dropna()
    worst = values.sort_values(ascending=result.higher_is_better(metric), kind="stable")
    names, by = list(map(str, worst.index[:MOST_DRAWN])), result.settings["by"]
    table = pd.DataFrame(
        interval_row(label, metric, in_group(result, name, metric))
        for name, label in zip(names, marks.labels(map(own_label, names)), strict=True)
    )
    sizes = result.ds["subgroup_rows"].sel(subgroup=names).values
    table["tip"] = [
        say("{error} in {rows} rows", error=error, rows=int(rows))
        for error, rows in zip(table["tip"], sizes, strict=True)
    ]
    caption = say(
        "The {metric} in {shown} groups of {by:quoted}, worst first, with {confidence} intervals. "
        "The dashed line is that of all rows.",
        metric=in_sentence(metric),
        shown=len(names),
        by=by,
        confidence=result.confidence,
    )
    axis = widened(metric_axis(result, metric, table), list(table["value"]))
    title, overall = say("Error by {by}", by=marks.label(by)), result.estimate(metric).value
    return forest(table, axis, title, overall, alt=read_out(metric, table), caption=caption)


def _explored(result: Result, metric: str) -> Figure:
    """With no page around it, the chart itself says whether the worst group is really worse."""
    if result.ds["subgroup_performance"].sel(metric=metric).isnull().all():
        note = say("The {metric} is not measured within groups.", metric=in_sentence(metric))
        nothing = marks.once({"type": "text", "text": note})
        title = say("Pick another metric")
        chart = Figure(pd.DataFrame(), title, [nothing], 40, caption="", alt=note)
    else:
        name, by = marks.label(name_of(metric)), marks.label(result.settings["by"])
        chart = replace(subgroups(result, metric), title=say("{name} by {by}", name=name, by=by))
    judgement = _judgement(result) if result.facts["worst_subgroup"] else _why_none(result)
    return replace(chart, caption=paragraph([judgement, chart.caption]))


def _tabs(result: Result) -> Iterator[Tab]:
    if has_subgroups(result):
        views = [by_metric(result, _explored)]
        yield Tab(N_("Groups"), views, [[result.once(metric_picker)]], place=6)


TOPIC = Topic(
    kinds=SUBGROUPS.kinds,
    applies=has_subgroups,
    verdict=_verdict,
    methods=_methods,
    record=_record,
    section=_section,
    charts=(
        Chart("subgroups", subgroups, has_subgroups, remedy="Pass by= to name a column of groups."),
    ),
    tabs=_tabs,
)

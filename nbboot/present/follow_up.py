"""The horizon, what had become of the rows by then, and how the risk grew on the way to it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, layer
from nbboot.present import sources
from nbboot.present.privacy import everyone, row_weights, score_weights
from nbboot.present.readings import (
    FEW_IN_CLASS,
    has_headline,
    is_telling,
    rare_classes,
    telling_span,
)
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Method, Passage, Plot, Table, Tile, Topic
from nbboot.results.contents.run import MODEL_RESULTS
from nbboot.results.people import People
from nbboot.stats.censoring import (
    CENSORED,
    COMPETING,
    EVENT,
    cumulative_incidence,
    had_event,
    life_table,
)
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say
from nbboot.words.names import name_of
from nbboot.words.numbers import Share, percent, whole

EVENTS_AN_INPUT = 5
# Past this share of rows censored before the horizon, the weights stand for most of the table.
HEAVY_CENSORING = 0.5
# The censored differ in risk if by this many standard errors (a test at 1%), and deviations.
CLEARLY, NOTICEABLE = 2.58, 0.2
# A curve may have a point at each of this many equal steps to the horizon.
STEPS = 20
# With fewer events, a third risk group would have next to none.
EVENTS_FOR_THIRDS = 30
_GROUPS = {
    2: (N_("Lower risk"), N_("Higher risk")),
    3: (N_("Low risk"), N_("Middle"), N_("High risk")),
}
_COUNTED = ("event", "competing", "censored", "followed")


def _fates(result: Result) -> dict[str, int]:
    """Empty if one of them is a few people's, which the others would give by subtraction."""
    fates = result.facts["follow_up"]
    may_show = result.show_rows or (fates["are_common"] and not result.withheld.everything)
    return {fate: fates[fate] for fate in _COUNTED} if may_show else {}


def _horizon(result: Result) -> Finding:
    if result.facts["outcome"]["is_picked"]:
        message = N_(
            "Risk is judged at {time:quoted} = {horizon:exact}, a --horizon that nbboot picked."
        )
        return finding("horizon.picked", message, **result.terms)
    return finding("horizon", "Risk is judged at {time:quoted} = {horizon:exact}.", **result.terms)


def _events(result: Result) -> Iterator[Finding]:
    if not result.withheld.everything:
        rows, event = result.facts["rows"], result.facts["follow_up"]["event"]
        message = N_("By then, {event} of {rows} rows had the event.")
        yield finding("fates.events", message, rows=rows, event=event)


def _by_then(result: Result) -> Iterator[Finding]:
    alone = N_("By then, {event} of {rows} rows had the event, and {censored} were censored.")
    rivals = N_(
        "By then, {event} of {rows} rows had the event, {competing} had a competing one, and "
        "{censored} were censored."
    )
    if fates := _fates(result):
        message = rivals if fates["competing"] else alone
        yield finding("fates", message, rows=result.facts["rows"], **fates)
    else:
        yield from _events(result)


def censors_by_risk(
    y: np.ndarray, risk: np.ndarray, is_censored: np.ndarray, people: People
) -> bool:
    """A log-rank test: whether those censored differ in risk from those still followed then."""
    times, followed, _ = life_table(y)
    usual = (life_table(y, risk)[1] / followed)[times.searchsorted(y[:, 0])]
    gaps = np.bincount(people.codes, (risk - usual) * is_censored)
    noticeable = NOTICEABLE * risk.std() * is_censored.sum() + 1e-9
    return bool(abs(gaps.sum()) > max(CLEARLY * np.linalg.norm(gaps), noticeable))


def _censoring_follows_risk(result: Result) -> bool:
    if "held_out" not in result:
        return False
    scored = np.isfinite(result.ds["held_out"].values)
    y, risk = result.ds["y"].values[scored], result.ds["held_out"].values[scored]
    early = score_weights(result, scored) == 0
    return censors_by_risk(y, risk, early, everyone(result).take(scored))


def _cautions(result: Result) -> Iterator[Finding]:
    facts, fates, terms = result.facts, result.facts["follow_up"], result.terms
    is_rare = facts["labels"][-1] in rare_classes(result)
    if is_rare or facts["training_class_counts"][-1] < EVENTS_AN_INPUT * len(facts["inputs"]):
        yield finding(
            "few_events",
            "Few rows had the event by {time:quoted} = {horizon:exact}, and it is events, not "
            "rows, that a model learns from and is judged on. Use fewer inputs, a later horizon "
            "(--horizon), or more rows.",
            **terms,
        )
    if fates["censored"] > HEAVY_CENSORING * facts["rows"]:
        yield finding(
            "censoring",
            "Most rows were censored before {time:quoted} = {horizon:exact}. The others stand in "
            "for them, which holds only if leaving says nothing of risk. Give an earlier horizon "
            "(--horizon).",
            **terms,
        )
    elif fates["followed"] < FEW_IN_CLASS:
        yield finding(
            "censoring.few_followed",
            "Very few rows were followed past {time:quoted} = {horizon:exact}, so the figures "
            "rest on those few. Give an earlier horizon (--horizon).",
            **terms,
        )
    if _censoring_follows_risk(result):
        yield finding(
            "censoring.by_risk",
            "How long a row was followed goes with its predicted risk, which biases the scores and "
            "the calibration, though less so the curves by risk group. Leave out any input that "
            "tells when a row entered, or give an earlier horizon.",
        )
    drifting = facts.get("not_proportional", ())
    if names := [name for name in drifting if name not in result.withheld.inputs]:
        yield finding(
            "not_proportional",
            "The hazards are clearly not proportional in {inputs:quoted}: the hazard ratio changes "
            "with time, so the one given is an average. The scores at the horizon still hold.",
            inputs=names,
        )


def _endings(result: Result) -> Iterator[str]:
    """Which labels were taken for what, as a wrong guess would turn every figure around."""
    column, endings = result.settings["event"], result.facts["outcome"]["endings"]
    if not (isinstance(column, str) and _fates(result)):
        return
    messages = {
        EVENT: N_("The event is {column:quoted} = {labels:or}."),
        COMPETING: N_("{column:quoted} = {labels:or} competes with it."),
    }
    for status, message in messages.items():
        labels = [label for label in endings if endings[label] == status]
        # One of several labels may be a few people's.
        if len(labels) == 1 or (labels and result.show_rows):
            yield say(message, column=column, labels=labels)


def _methods(result: Result) -> Iterator[Method]:
    yield Method(paragraph([_horizon(result), *_by_then(result), *_endings(result)]))
    message = N_(
        "Rows censored before the horizon were made up for by weighting the others with the "
        "inverse of their Kaplan-Meier chance of being followed (Graf et al., 1999), which assumes "
        "that censoring is unrelated to the inputs and to the risk."
    )
    yield Method(say(message), (sources.GRAF_1999,))
    if _has_groups(result):
        message = N_("Observed risk was estimated as by Aalen and Johansen (1978).")
        yield Method(say(message), (sources.AALEN_1978,))


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    yield "horizon", result.terms["horizon"]
    yield "horizon_is_picked", result.facts["outcome"]["is_picked"]
    yield "follow_up", _fates(result) or None


def _measured(result: Result, *metrics: str) -> list[str]:
    held = result.names("metric") if has_headline(result) else []
    return [metric for metric in metrics if metric in held and result.is_known(metric)]


def _tiles(result: Result) -> Iterator[Tile]:
    for metric in _measured(result, "auc", "concordance", "calibration_slope"):
        at_horizon, figure = say("AUC at {horizon:exact}", **result.terms), result.estimate(metric)
        title = at_horizon if metric == "auc" else name_of(metric)
        judged = figure if metric == "calibration_slope" else Share(*figure)
        yield Tile(title, figure.point, figure.span if is_telling(judged) else telling_span(judged))


def shown_times(y: np.ndarray, grid: np.ndarray, people: People) -> np.ndarray:
    """Those of the `grid` between which a curve rises by no one's event, or by enough people's."""
    if y[:, 0].max() < grid[-1] and y[y[:, 0].argmax(), 1] == CENSORED:
        grid = grid[grid <= people.inner_range(y[:, 0])[1]]  # past that, the risk is not known
    if len(grid) < 2:
        return grid[:1]
    kept, behind, every = [grid[0]], np.zeros(len(y), dtype=bool), had_event(y, grid[-1])
    for time in grid[1:-1]:
        passed = had_event(y, time)
        if people.enough(passed & ~behind) and people.enough(every & ~passed):
            kept.append(time)
            behind = passed
    return np.array([*kept, grid[-1]])


def carried(risk: np.ndarray, weights: np.ndarray, reached: np.ndarray) -> np.ndarray:
    """(time, row) risks under proportional hazards, such that their mean has `reached` these
    shares of the mean `risk` at the horizon."""
    powers, free = np.linspace(0, 1, 201) ** 2, (1 - risk).clip(1e-9, 1)
    means = np.array([(1 - free**power) @ weights for power in powers])
    return np.asarray(1 - free ** np.interp(reached * means[-1], means, powers)[:, None])


def _curves(result: Result) -> pd.DataFrame:
    """Each risk group's observed and predicted curve. The predicted ones take their shape from the
    observed ones as they are drawn, and so tell nothing more of anyone's time."""
    if "held_out" not in result:
        return pd.DataFrame()
    scored = np.isfinite(result.ds["held_out"].values)
    risk, y = result.ds["held_out"].values[scored], result.ds["y"].values[scored]
    people, weights = everyone(result).take(scored), row_weights(result)[scored]
    grid = np.linspace(0, result.terms["horizon"], STEPS + 1)
    count = 3 if had_event(y, grid[-1]).sum() >= EVENTS_FOR_THIRDS else 2
    cuts = np.quantile(risk, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    group = people.joined(np.searchsorted(cuts, risk))
    if group.max() < 1:
        return pd.DataFrame()
    members = {say(name): group == k for k, name in enumerate(_GROUPS[group.max() + 1])}
    curves, overall = [], np.zeros(len(grid))
    for name, own in members.items():
        times = shown_times(y[own], grid, people.take(own))
        observed = cumulative_incidence(y[own], times, weights[own]) * (times > 0)
        overall += weights[own].sum() * np.interp(grid, times, observed)
        curves.append({"series": name, "rows": own.sum(), "seen": True, "x": times, "y": observed})
    over_time = carried(risk, weights, overall / (overall[-1] or 1))
    for name, own in members.items():
        mean = np.average(over_time[:, own], axis=1, weights=weights[own])
        curves.append({"series": name, "rows": own.sum(), "seen": False, "x": grid, "y": mean})
    return pd.concat(map(pd.DataFrame, curves), ignore_index=True).round({"y": 3})


def _has_groups(result: Result) -> bool:
    return not result.once(_curves).empty


def _group_table(result: Result) -> Table:
    curves, rows = result.once(_curves), []
    for name, own in curves[curves["x"] == curves["x"].max()].groupby("series", sort=False):
        risks = own.set_index("seen")["y"].reindex([False, True])
        rows.append([str(name), whole(own["rows"].iloc[0]), *map(percent, risks)])
    caption = say("Risk by {time:quoted} = {horizon:exact}, on held-out rows", **result.terms)
    return Table(caption, [say("Group"), say("Rows"), say("Predicted"), say("Observed")], rows)


def risk_groups(result: Result) -> Figure:
    table, time = result.once(_curves).copy(), marks.label(result.terms["time"], 40)
    tips = {True: N_("Observed {y:percent} by {x}"), False: N_("Predicted {y:percent} by {x}")}
    table["tip"] = [say(tips[bool(row.seen)], x=row.x, y=row.y) for row in table.itertuples()]
    x = marks.number("x", time, (0, result.terms["horizon"]))
    top = min(marks.ceiling(table["y"], 1), 1)
    y = marks.number("y", say("Risk of the event"), (0, top))
    y["axis"]["format"] = "~%"
    names = table["series"].unique()
    lines = {"x": x, "y": y}
    lines["color"] = marks.legend(dict(zip(names, theme.in_order(len(names)), strict=True)))
    table["line"] = table["seen"].map({True: say("Observed"), False: say("Predicted")})
    dashes = marks.dash_key(say("Observed"), say("Predicted"))
    layers = [
        layer({"type": "line", "strokeWidth": 2.2}, **lines, strokeDash=dashes),
        layer(marks.dot(35), {"seen": True}, **lines, tooltip=TIP),
    ]
    ends = table[table["x"] == table["x"].max()]
    figures = "; ".join(ends["series"] + ": " + ends["tip"])
    caption = say(
        "Solid lines are observed. Dashed ones are held-out risks at the horizon, carried back by "
        "proportional hazards."
    )
    alt = say("Observed and predicted risk over time. {figures}.", figures=figures)
    title = say("Observed against predicted, by risk group")
    return Figure(table, title, layers, 220, alt=alt, caption=caption)


def _section(result: Result) -> Iterator[Block]:
    if _has_groups(result):
        yield Heading("follow-up", say("Do its risks come true?"))
        if _fates(result):  # or else the verdict has said it all
            yield Passage([_horizon(result), *_by_then(result)])
        yield paragraph(_endings(result))
        yield Plot("risk_groups")
        yield _group_table(result)


def _tabs(result: Result) -> Iterator[Tab]:
    if _has_groups(result):
        yield Tab(N_("Risk groups"), [fixed(risk_groups(result))], place=3)


TOPIC = Topic(
    kinds=MODEL_RESULTS.kinds,
    question="follow_up",
    verdict=lambda result: [[_horizon(result), *_events(result)]],
    cautions=_cautions,
    methods=_methods,
    record=_record,
    tiles=_tiles,
    section=_section,
    charts=(Chart("risk_groups", risk_groups, _has_groups),),
    tabs=_tabs,
)

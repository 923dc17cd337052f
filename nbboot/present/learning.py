"""Would more data help?"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, TIP, interval, layer
from nbboot.present import axes
from nbboot.present.pickers import ERROR_TAB
from nbboot.present.readings import Outlook, is_beaten, is_exact, outlook, outruns_gain
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Chart,
    Heading,
    Method,
    Plot,
    Tile,
    Topic,
    holding,
)
from nbboot.results.contents.error import LEARNING
from nbboot.words.names import in_sentence, like_headline
from nbboot.words.numbers import count, figure, percent, percent_figures, percent_with_range, rough

WELL_OVER_TWICE = 2.4
WORTH_COLLECTING = (Outlook.HELPS, Outlook.MAY_HELP)


def more_data(result: Result) -> str:
    if "gain" not in result or is_exact(result):
        return ""
    gain = percent_with_range(*result.with_bounds("gain"))
    units = "groups" if result.settings["groups"] else "rows"
    loss = ("this model's " if is_beaten(result) else "the ") + result.outcome.loss_name
    text = f"{outlook(result).value}: twice the {units} would cut {loss} by {gain}."
    steep = outlook(result) is Outlook.UNCLEAR and outruns_gain(result)
    doubt = "Yet the learning curve is still falling faster than that." if steep else ""
    return " ".join(filter(None, [text, _then_and_now(result), doubt, _rows_needed(result)]))


def _errors(result: Result, later: float) -> tuple[str, str]:
    """Today's error and a later one, as the headline reads unless that hides a real gain."""
    figures = result.with_bounds("performance", metric=result.outcome.error_metric)
    now = figures[0]
    before, after = like_headline(now, *figures), like_headline(later, *figures)
    if before == after and outlook(result) in WORTH_COLLECTING:
        return figure(now, now - later), figure(later, now - later)
    return before, after


def _then_and_now(result: Result) -> str:
    metric = result.outcome.error_metric
    if "error_at_twice" not in result or metric != result.fair_metric:
        return ""
    before, after = _errors(result, float(result.ds["error_at_twice"]))
    if before == after:
        return f"The {in_sentence(metric)} would stay at about {before}."
    rows = count(2 * result.training_rows, "row")
    return f"With {rows}, the {in_sentence(metric)} would go from {before} to about {after}."


def _rows_needed(result: Result) -> str:
    """For the furthest goal that the curve supports, if that takes well over twice the rows."""
    if "rows_needed" not in result or not _then_and_now(result):
        return ""
    goal = result.ds["rows_needed"].dropna("goal")["goal"].values[-1]
    rows, fewest, most = result.with_bounds("rows_needed", goal=goal)
    if rows < WELL_OVER_TWICE * result.training_rows or outlook(result) not in WORTH_COLLECTING:
        return ""
    error = _errors(result, float(result.ds["goal_error"].sel(goal=goal)))[1]
    span = rough(fewest) + (f" to {rough(most)}" if math.isfinite(most) else " or more")
    return f"Reaching {error} would take roughly {rough(rows)} rows ({span})."


def _methods(result: Result) -> Iterator[Method]:
    if more_data(result):
        yield Method(
            "The gain from twice the data is a projection from the model's variance and its "
            "learning curve, with a range that was set on other tables."
        )


def _tiles(result: Result) -> Iterator[Tile]:
    if "gain" in result and not is_exact(result):
        units = "groups" if result.settings["groups"] else "rows"
        yield Tile(f"Gain at twice the {units}", *percent_figures(*result.with_bounds("gain")))


def _section(result: Result) -> Iterator[Block]:
    if "learning_curve" in result:
        yield Heading("more-data", "Would more data help?")
        yield Plot("learning", mail=True)


def _learning_table(result: Result) -> pd.DataFrame:
    ds = result.ds
    loss, se = ds["learning_curve"].values, np.nan_to_num(ds["learning_se"].values)
    columns = {"loss": loss, "lower": np.maximum(loss - se, loss / 4), "upper": loss + se}
    table = pd.DataFrame({"series": "Measured", "rows": ds["size"].values, **columns}).dropna()
    if "gain" in result:
        # From the headline, as the verdict's figures are; the curve is that of one level.
        now = float(result.ds["performance"].sel(metric=result.outcome.loss_metric))
        gain, least, most = result.with_bounds("gain")
        left = now * (1 - np.array([[0, 0, 0], [gain, most, least]]))
        ahead = pd.DataFrame(left, columns=list(columns))
        ahead = ahead.assign(series="Projected", rows=result.training_rows * np.array([1, 2]))
        table = pd.concat([table, ahead], ignore_index=True)
    table[list(columns)] = result.outcome.as_error(table[list(columns)])
    return table.rename(columns={"loss": "error"})


def _caption(result: Result, table: pd.DataFrame) -> str:
    text = f"Held-out error of {result.model_phrase}, with one standard error shaded."
    measured = table[table["series"] == "Measured"]
    if len(measured) > 1 and not is_exact(result):
        first, last = measured.iloc[-2], measured.iloc[-1]
        if first["error"] > last["upper"]:
            trend = f"falls by {percent(1 - last['error'] / first['error'])}"
        else:
            trend = "rises" if first["error"] < last["lower"] else "stays in that band"
        text += f" From {first['rows']:,.0f} to {last['rows']:,.0f} rows it {trend}."
    if len(measured) < len(table):
        text += (
            " The grey wedge runs from the error expected now to the range at "
            f"{table['rows'].iloc[-1]:,.0f} rows."
        )
        if table["error"].iloc[-2] > measured["upper"].iloc[-1] and result.has_choice:
            text += " It starts above the curve, which does not pay for choosing the level."
    return text + marks.off_scale_note(table)


def learning(result: Result) -> Figure:
    table = _learning_table(result)
    top = marks.ceiling(table[["error", "upper"]], 3 * table["error"].iloc[-1])
    table["off"] = table["error"] > top
    table["y"] = table["error"].clip(upper=top)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(upper=top)
    table["tip"] = [f"{row.rows:,.0f} rows: {figure(row.error)}" for row in table.itertuples()]
    x = marks.number("rows", "Rows to learn from", marks.round_ends([0, table["rows"].max()], 0.02))
    x["axis"]["grid"] = False
    y = marks.number("y", axes.error_title(result), marks.error_ends(table["lower"], top))
    colour = marks.legend({"Measured": theme.ACCENT, "Projected": theme.MUTED})
    measured = {"series": "Measured"}
    layers = [
        layer(BAND, x=x, **interval(y), color=colour),
        layer(
            {"type": "line", "strokeDash": [5, 3]}, {"series": "Projected"}, x=x, y=y, color=colour
        ),
        layer({"type": "line"}, measured, x=x, y=y, color=colour),
        layer(marks.dot(), measured | {"off": False}, x=x, y=y, color=colour, tooltip=TIP),
        layer(marks.dot(), {"series": "Projected"}, x=x, y=y, color=colour, tooltip=TIP),
        marks.off_scale({}, x=x, y=y, color=colour, tooltip=TIP),
    ]
    alt = "Held-out error against the number of training rows."
    if "gain" in result:
        gain, least, most = result.with_bounds("gain")
        alt += f" Twice the rows would cut the loss by {percent_with_range(gain, least, most)}."
    return Figure(
        table,
        "Error against the amount of data",
        layers,
        190,
        alt=alt,
        caption=_caption(result, table),
    )


def tabs(result: Result) -> Iterator[Tab]:
    if "learning_curve" in result:
        yield Tab(ERROR_TAB, [fixed(learning(result))])


TOPIC = Topic(
    kinds=LEARNING.kinds,
    verdict=lambda result: [more_data(result)],
    methods=_methods,
    tiles=_tiles,
    section=_section,
    charts=(Chart("learning", learning, holding("learning_curve")),),
    tabs=tabs,
)

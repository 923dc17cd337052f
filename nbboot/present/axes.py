"""The axes that charts share, and figures of performance as dots and intervals."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Choice, numbered
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, layer
from nbboot.present.result import Result
from nbboot.words.messages import say
from nbboot.words.names import about, metric_estimate, name_of
from nbboot.words.numbers import Rate, figure, may_be_years

DAY_MS = 86_400_000
_ROLES = {"main": theme.ACCENT, "other": theme.MUTED, "misleading": theme.WARNING}


def level_names(result: Result) -> list[str]:
    if not result.ordered:
        return marks.labels(result.levels, 34)
    unnamed = result.level_name == "complexity" and not result.has_choice
    return marks.labels([result.family] if unnamed or result.family == "Linear" else result.levels)


def ranked_note(result: Result) -> str:
    """For the end of a caption, if some levels without an order are left out."""
    shown, tried = len(result.shown), len(result.levels)
    note = say("These are the best {shown} of {tried}.", shown=shown, tried=tried)
    return f" {note}" if shown < tried else ""


def complexity(result: Result) -> Spec:
    title = say("{level} (simplest first)", level=marks.label(result.level_title))
    return marks.category("level", title if result.has_choice else None, level_names(result), True)


def error_title(result: Result) -> str:
    return result.word(result.outcome.words.error_title, target=marks.label(result.target, 24))


def prediction_title(result: Result, output: int) -> str:
    outcome = result.outcome
    own = outcome.prediction_title(result.target, output % outcome.outputs - outcome.outputs)
    return marks.label(result.word(outcome.words.prediction) or own, 39)


def tips(series: Iterable[str], levels: Iterable[str], values: Iterable[float]) -> list[str]:
    cells = zip(series, levels, values, strict=True)
    return [f"{name}, {level}: {figure(value)}" for name, level, value in cells]


def day(value: float) -> str:
    return str(np.datetime64(int(np.floor(value)), "D"))


def along_input(result: Result, place: int, ends: Sequence[float]) -> Spec:
    """The axis of a numeric input, for the field `x`. A date is in milliseconds, as Vega has it."""
    about = result.facts["inputs"][place]
    axis = marks.number("x", marks.label(about["name"], 40), ends)
    axis["axis"]["grid"] = False
    if may_be_years(*ends):  # no tick between two years
        axis["axis"]["tickCount"] = min(int(ends[1] - ends[0]), 5) or 5
    if about["date"]:
        # Vega's own labels name weekdays and months in English.
        form = "%Y-%m-%d" if ends[1] - ends[0] > 7 else "%m-%d %H:%M"
        axis["axis"] |= {"format": form, "tickCount": 5}
        axis["scale"] = {"type": "utc", "domain": [end * DAY_MS for end in ends], "nice": False}
        axis["type"] = "temporal"
    return axis


def input_unit(result: Result, place: int) -> int:
    return DAY_MS if result.facts["inputs"][place]["date"] else 1


def level_options(result: Result) -> list[tuple[str, int]]:
    return numbered([result.level_phrase(place) for place in range(len(result.levels))])


def level_slider(result: Result) -> Choice:
    options = level_options(result)
    if not result.ordered:
        return Choice(say("Model"), [options[place] for place in result.ranking], result.focus)
    return Choice(say("Complexity"), options, result.focus, slider=True, main=True)


def metric_title(result: Result, metric: str) -> str:
    name = (
        error_title(result)
        if metric == result.outcome.error_metric != result.outcome.loss_metric
        else marks.label(name_of(metric), 24)
    )
    if (ideal := about(metric).ideal) is not None:
        return say("{metric}; {ideal} is ideal", metric=name, ideal=ideal)
    if result.higher_is_better(metric):
        return say("{metric}; higher is better", metric=name)
    return say("{metric}; lower is better", metric=name)


def forest(
    table: pd.DataFrame, x: Spec, title: str, reference: float, *, alt: str, caption: str
) -> Figure:
    """A dot and an interval for each row, against a dashed reference. Adds to `table`."""
    low, high = x["scale"]["domain"]
    table["off"] = (table["value"] > high) | (table["upper"] > high)
    table["off_left"] = table["lower"] < low
    table["x"] = table["value"].clip(low, high)
    table["start"] = table["lower"].clip(low, high)
    table["end"] = table["upper"].fillna(table["value"]).clip(low, high)
    table["tip"] = table["name"] + ": " + table["tip"]
    y = marks.category("name", None, list(table["name"]))
    colour = marks.legend(_ROLES, "role") | {"legend": None}
    row, has_reference = {"y": y, "color": colour, "tooltip": TIP}, np.isfinite(reference)
    bar = {"type": "rule", "strokeWidth": 3, "strokeCap": "round"}
    above = {"type": "text", "dy": -13, "fontWeight": "bold"}
    left = {"type": "text", "dx": -9, "align": "right", "fontSize": 11}
    right = left | {"dx": 9, "align": "left"}
    table["main"] = table["role"] == "main"
    cramped = table["x"] < low + (high - low) / 4  # on the left, its text would cover the names
    table["side"] = np.select([table["main"], cramped], ["above", "right"], "left")
    layers = [
        *([marks.once(marks.dashed(opacity=0.6), x=at(reference, x))] if has_reference else []),
        layer(bar, {"role": "main"}, x=also(x, "start"), x2={"field": "end"}, **row),
        layer(marks.dot(90), None, x=x, **row),
        marks.off_scale({}, "right", x=also(x, "end"), y=y, tooltip=TIP),
        layer(marks.dot(70, shape="triangle-left"), {"off_left": True}, x=also(x, "start"), y=y),
        *(
            layer(mark, {"side": side}, x=x, y=y, text={"field": "text"})
            for side, mark in {"above": above, "left": left, "right": right}.items()
        ),
    ]
    height = (32 if table["main"][1:].any() or len(table) < 3 else 24) * len(table)
    caption += marks.off_scale_note(table)
    return Figure(table, title, layers, height, caption=caption, alt=alt)


def metric_axis(result: Result, metric: str, table: pd.DataFrame) -> Spec:
    values = table[["value", "lower", "upper"]].to_numpy(dtype=float)
    title, ideal = metric_title(result, metric), about(metric).ideal
    marked = [] if ideal is None else [0, ideal]
    if marked or result.higher_is_better(metric) or np.nanmin(values, initial=0) < 0:
        return marks.number("x", title, marks.round_ends([*marked, *values.flat], 0.05))
    anchors = [table.loc[table["role"] == "main", "value"].min(), result.baseline(metric)]
    open_end = 2 * table["value"][np.isinf(table["upper"])]  # room to show that it goes on
    top = marks.ceiling([*values.ravel(), *open_end], 3 * np.nanmax([*anchors, 0]))
    axis = marks.number("x", title, (0, top))
    if about(metric).shown_as is Rate:
        axis["axis"]["format"] = "~%"
    return axis


def interval_row(name: str, metric: str, figures: tuple[float, float, float]) -> dict[str, Any]:
    estimate = metric_estimate(metric, figures)
    return estimate._asdict() | {
        "name": name,
        "role": "main",
        "text": estimate.point,
        "tip": str(estimate),
    }


def widened(axis: Spec, values: list[float]) -> Spec:
    """The worst figure is what the reader came for, so only intervals may run off the scale."""
    ends, wanted = axis["scale"]["domain"], pd.Series(values).dropna()
    if wanted.between(*ends).all():
        return axis
    domain = list(marks.round_ends([*ends, *wanted], 0.05))
    return axis | {"scale": axis["scale"] | {"domain": domain}}

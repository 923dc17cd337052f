"""Figures of performance as dots and intervals, one under another."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, layer
from nbboot.results.wording import metric_figures, metric_text, name_of
from nbboot.topics import axes
from nbboot.topics.reading import Result

_ROLES = {"main": theme.ACCENT, "other": theme.MUTED, "misleading": theme.WARNING}


def metric_title(result: Result, metric: str) -> str:
    name = axes.error_title(result) if metric == "rmse" else marks.label(name_of(metric), 24)
    if metric == "calibration_slope":
        return f"{name}; 1 is ideal"
    return f"{name}; {'higher' if result.higher_is_better(metric) else 'lower'} is better"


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
    table.replace([np.inf, -np.inf], np.nan, inplace=True)  # JSON has no infinity
    y = marks.category("name", None, list(table["name"]))
    colour = marks.legend(_ROLES, "role") | {"legend": None}
    bar = {"type": "rule", "strokeWidth": 3, "strokeCap": "round"}
    above = {"type": "text", "dy": -13, "fontWeight": "bold"}
    left = {"type": "text", "dx": -9, "align": "right", "fontSize": 11}
    right = left | {"dx": 9, "align": "left"}
    table["main"] = table["role"] == "main"
    cramped = table["x"] < low + (high - low) / 4  # on the left, its text would cover the names
    table["side"] = np.select([table["main"], cramped], ["above", "right"], "left")
    layers = [
        *(
            [marks.once(marks.dashed(opacity=0.6), x=at(reference, x))]
            if np.isfinite(reference)
            else []
        ),
        layer(
            bar,
            {"role": "main"},
            x=also(x, "start"),
            x2={"field": "end"},
            y=y,
            color=colour,
            tooltip=TIP,
        ),
        layer(marks.dot(90), x=x, y=y, color=colour, tooltip=TIP),
        marks.off_scale({}, "right", x=also(x, "end"), y=y, tooltip=TIP),
        layer(marks.dot(70, shape="triangle-left"), {"off_left": True}, x=also(x, "start"), y=y),
        *(
            layer(mark, {"side": side}, x=x, y=y, text={"field": "text"})
            for side, mark in {"above": above, "left": left, "right": right}.items()
        ),
    ]
    height = (32 if table["main"].mean() >= 0.5 else 24) * len(table)
    caption += marks.off_scale_note(table)
    return Figure(table, title, layers, height, caption=caption, alt=alt)


def metric_axis(result: Result, metric: str, table: pd.DataFrame) -> Spec:
    values = table[["value", "lower", "upper"]].to_numpy(dtype=float)
    if metric == "calibration_slope":
        return marks.number(
            "x", metric_title(result, metric), marks.round_ends([0, 1, *values.ravel()], 0.05)
        )
    if result.higher_is_better(metric) or np.nanmin(values, initial=0) < 0:
        return marks.number("x", metric_title(result, metric), marks.round_ends(values, 0.05))
    anchors = [table.loc[table["role"] == "main", "value"].min(), result.baseline(metric)]
    open_end = 2 * table["value"][np.isinf(table["upper"])]  # room to show that it goes on
    top = marks.ceiling([*values.ravel(), *open_end], 3 * np.nanmax([*anchors, 0]))
    axis = marks.number("x", metric_title(result, metric), (0, top))
    if metric == "error_rate":
        axis["axis"]["format"] = "~%"
    return axis


def interval_row(name: str, metric: str, figures: tuple[float, float, float]) -> dict[str, Any]:
    value, lower, upper = figures
    texts = {"text": metric_figures(metric, *figures)[0], "tip": metric_text(metric, *figures)}
    return {"name": name, "role": "main", "value": value, "lower": lower, "upper": upper, **texts}

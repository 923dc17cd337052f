"""Charts of the error on new data."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import axes, marks, theme
from nbboot.charts.figure import Figure, Spec
from nbboot.charts.marks import TIP, also, at, layer
from nbboot.results.numbers import rough
from nbboot.results.wording import beside, in_sentence, metric_figures, metric_text, name_of
from nbboot.topics.reading import Result

HEADLINE = "Expected"
_ROLES = {"main": theme.ACCENT, "other": theme.MUTED, "misleading": theme.WARNING}


def _metric_title(result: Result, metric: str) -> str:
    name = axes.error_title(result) if metric == "rmse" else marks.label(name_of(metric), 24)
    return f"{name}; {'higher' if result.higher_is_better(metric) else 'lower'} is better"


def _forest(table: pd.DataFrame, x: Spec, title: str, reference: float) -> Spec:
    """A dot and an interval for each row, against a dashed reference. Adds to `table`."""
    low, high = x["scale"]["domain"]
    table["off"] = (table["value"] > high) | (table["upper"] > high)
    table["x"] = table["value"].clip(low, high)
    table["start"] = table["lower"].clip(low, high)
    table["end"] = table["upper"].fillna(table["value"]).clip(low, high)
    table["tip"] = table["name"] + ": " + table["tip"]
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
        *(
            layer(mark, {"side": side}, x=x, y=y, text={"field": "text"})
            for side, mark in {"above": above, "left": left, "right": right}.items()
        ),
    ]
    return marks.chart(
        table, title, layers, (32 if table["main"].mean() >= 0.5 else 24) * len(table)
    )


def _metric_axis(result: Result, metric: str, table: pd.DataFrame) -> Spec:
    values = table[["value", "lower", "upper"]].to_numpy(dtype=float)
    if result.higher_is_better(metric) or np.nanmin(values, initial=0) < 0:
        return marks.number("x", _metric_title(result, metric), marks.round_ends(values, 0.05))
    anchors = [table.loc[table["role"] == "main", "value"].min(), result.baseline(metric)]
    top = marks.ceiling(values, 3 * np.nanmax([*anchors, 0]))
    axis = marks.number("x", _metric_title(result, metric), (0, top))
    if metric == "error_rate":
        axis["axis"]["format"] = "~%"
    return axis


def _interval_row(name: str, metric: str, figures: tuple[float, float, float]) -> dict[str, Any]:
    value, lower, upper = figures
    texts = {"text": metric_figures(metric, *figures)[0], "tip": metric_text(metric, *figures)}
    return {"name": name, "role": "main", "value": value, "lower": lower, "upper": upper, **texts}


def estimates(result: Result) -> Figure:
    metric = result.headline_metric
    headline = result.with_bounds("performance", metric=metric)
    misleading = result.facts.get("misleading") or {}
    rows = [_interval_row(HEADLINE, metric, headline)]
    others = result.ds["estimates"].sel(metric=metric).to_series().dropna()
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
    x = _metric_axis(result, metric, table)
    spec = _forest(table, x, "Error on new data, against no model", result.baseline(metric))
    flagged = (
        " The amber ones are known to flatter this model."
        if "misleading" in set(table["role"])
        else ""
    )
    return Figure(
        table,
        spec,
        alt=f"Estimates of the {in_sentence(metric)}: {spoken}.",
        caption=f"The top line is the figure to quote, with its {result.confidence} interval. The "
        f"dashed line is no model, {result.no_model}. The rest are other common estimates."
        f"{flagged}{marks.off_scale_note(table)}",
    )


def comparison(result: Result) -> Figure:
    metric, models = result.main_metric, result.names("model")
    table = pd.DataFrame(
        _interval_row(name, metric, result.with_bounds("performance", model=model, metric=metric))
        for name, model in zip(marks.labels(models), models, strict=True)
    )
    spoken = "; ".join(table["name"] + " " + table["tip"])
    baseline = result.baseline(metric)
    if np.isfinite(baseline):
        text = beside(metric, baseline, table["lower"][0], table["upper"][0])
        row = {"name": "(no model)", "role": "other", "value": baseline, "text": text, "tip": text}
        table = pd.concat([table, pd.DataFrame([row])], ignore_index=True)
    spec = _forest(table, _metric_axis(result, metric, table), "Each model on new data", baseline)
    return Figure(
        table,
        spec,
        alt=f"The {in_sentence(metric)} of each model: {spoken}.",
        caption=f"Lines are {result.confidence} intervals. They can overlap even when one model is "
        "surely better, because hard rows are hard for both; the paired difference decides."
        + marks.off_scale_note(table),
    )


def difference(result: Result) -> Figure:
    metric, models = result.main_metric, result.names("model")
    first, *names = marks.labels(models)
    table = pd.DataFrame(
        _interval_row(name, metric, result.with_bounds("difference", model=model, metric=metric))
        for name, model in zip(names, models[1:], strict=True)
    )
    spoken = "; ".join(table["name"] + " " + table["tip"])
    ends = marks.round_ends([0, *table[["value", "lower", "upper"]].to_numpy().ravel()], 0.08)
    x = marks.number("x", _metric_title(result, metric), (min(ends[0], -ends[1] / 10), ends[1]))
    spec = _forest(table, x, f"Difference from {first}", 0.0)
    return Figure(
        table,
        spec,
        alt=f"Each model's {in_sentence(metric)} minus that of {first}: {spoken}.",
        caption=f"Paired differences with {result.confidence} intervals. Where a line crosses "
        "zero, the data cannot tell the two models apart.",
    )


def error_distribution(result: Result) -> Figure:
    draws = result.as_error(result.ds["error_draws"].dropna("draw").values)
    ends = marks.round_ends(np.quantile(draws, [0.002, 0.998]))
    counts, edges = np.histogram(draws, bins=30, range=ends)
    table = pd.DataFrame({"x": edges[:-1], "end": edges[1:], "share": counts / len(draws)})
    x = marks.number("x", axes.error_title(result), ends)
    y = marks.number("share", "Share of resamples", marks.round_ends([0, table["share"].max()]))
    bars = {"type": "rect", "color": theme.ACCENT}
    layers = [layer(bars, x=x, x2={"field": "end"}, y=y, y2={"datum": 0})]
    return Figure(
        table,
        marks.chart(table, "The held-out error, resampled", layers, 160),
        alt=f"A histogram of the held-out error, centred on {rough(np.median(draws))}.",
        caption="How the held-out error varies when the rows it is measured on are resampled.",
    )

"""Held-out error along an input, with the ground that the data do not cover."""

import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure, Spec
from nbboot.charts.marks import TIP, also, at, layer
from nbboot.results.numbers import count, with_interval
from nbboot.topics import axes
from nbboot.topics.protocol import Chart
from nbboot.topics.reading import Result
from nbboot.topics.trust import regions

_OUTSIDE = 0.12  # how far the axis runs past the data on each side, as a share of their range
_BIN = {"kind": "bin"}


def local_errors(result: Result, most: int = regions.MOST_INPUTS) -> list[Figure]:
    return [_local_error(result, place) for place in regions.ranked_inputs(result)[:most]]


def _along_numbers(
    result: Result, place: int, table: pd.DataFrame, y: Spec
) -> tuple[pd.DataFrame, list[Spec]]:
    bounds = result.ds["local_bounds"].isel(input=place)
    values = regions.observed(result, place)
    # Under `time` the bins hold only the later rows, but the model has seen the earlier ones too.
    low, high = marks.round_ends(values if len(values) else bounds.values)
    table = table.assign(start=table["start"].clip(low, high), end=table["end"].clip(low, high))
    pad = _OUTSIDE * ((high - low) or abs(high) or 1)
    # An input with few values has bins of no width.
    half = (table["start"] == table["end"]) * pad / 4
    table = table.assign(x=table["start"] - half, x2=table["end"] + half)
    outside = {
        "kind": "extrapolation",
        "x": [low - pad, max(high, table["x2"].max())],
        "x2": [min(low, table["x"].min()), high + pad],
    }
    table = pd.concat([table, pd.DataFrame(outside)], ignore_index=True)
    table[["x", "x2"]] *= axes.input_unit(result, place)
    table["middle"] = (table["x"] + table["x2"]) / 2
    x = axes.along_input(result, place, (low - pad, high + pad))
    span, beyond = {"x": x, "x2": {"field": "x2"}}, {"kind": "extrapolation"}
    band = {"type": "rect", "color": theme.ACCENT, "opacity": 0.18}
    words = {"type": "text", "text": "extrapolation", "angle": 270, "fontSize": 11}
    return table, [
        layer({"type": "rect", "color": theme.WARNING, "opacity": 0.2}, beyond, **span),
        layer(words, beyond, x=also(x, "middle")),
        layer(band, _BIN, y=also(y, "lower"), y2={"field": "upper"}, tooltip=TIP, **span),
        layer({"type": "rule", "color": theme.ACCENT, "strokeWidth": 3}, _BIN, y=y, **span),
    ]


def _along_categories(name: str, table: pd.DataFrame, y: Spec) -> tuple[pd.DataFrame, list[Spec]]:
    table = table.assign(x=marks.labels(table["where"]))
    x = marks.category("x", marks.label(name, 40), list(table["x"]), across=True)
    whisker = {"type": "rule", "color": theme.ACCENT, "strokeWidth": 3}
    return table, [
        layer(whisker, x=x, y=also(y, "lower"), y2={"field": "upper"}),
        layer(marks.dot(90, color=theme.ACCENT), x=x, y=y, tooltip=TIP),
    ]


def _caption(result: Result, name: str, table: pd.DataFrame) -> str:
    text = f"Held-out error along '{name}', with its interval; the dashed line is the average."
    if len(table) > 1 and table["error"].max() > table["error"].min():
        worst = table.loc[table["error"].idxmax()]
        text += f" It was highest where '{name}' is {worst['where']}"
        text += "." if regions.stands_out(result, table, worst.name) else ", which may be chance."
    if result.settings["time"]:
        text += " Only the later rows were scored."
    if gaps := result.facts["gaps"].get(name):
        text += f" It leaves out the {count(gaps, 'row')} where it is empty."
    return text


def _local_error(result: Result, place: int) -> Figure:
    about, table = result.facts["inputs"][place], regions.bins(result, place)
    usual = regions.overall(result, table)
    table["tip"] = [
        f"{marks.label(row.where, 50)}: "
        f"{with_interval(row.error, row.lower, row.upper)} in {row.rows:,.0f} rows"
        for row in table.itertuples()
    ]
    spoken = "; ".join(table["tip"])
    caption = _caption(result, about["name"], table)
    # The worst bin is what the reader came for, so only intervals may run off the scale.
    top = marks.ceiling(table[["error", "upper"]], 2 * table["error"].max() or 1)
    table = table.assign(kind="bin", y=table["error"])
    if (table["upper"] > top).any():
        caption += " An interval that touches the top runs beyond the scale."
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(upper=top)
    y = marks.number("y", axes.error_title(result), (0, top))
    if about["categories"] is None:
        table, layers = _along_numbers(result, place, table, y)
        beyond = ""
    else:
        table, layers = _along_categories(about["name"], table, y)
        hidden = len(table) < len(about["categories"])
        beyond = " Categories not shown are too rare to judge." if hidden else ""
    layers.append(marks.once(marks.dashed(opacity=0.6), y=at(usual, y)))
    return Figure(
        table,
        marks.chart(table, f"Error along {marks.label(about['name'])}", layers, 160),
        alt=f"Held-out error by {about['name']}. {spoken}.",
        caption=caption + beyond,
    )


CHARTS = (Chart("local_error", local_errors, lambda result: bool(regions.ranked_inputs(result))),)

"""Held-out error along an input, with the ground that the data do not cover."""

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, interval, layer
from nbboot.results.numbers import count
from nbboot.topics import axes
from nbboot.topics.error.reading import has_open_top
from nbboot.topics.privacy.rows import training
from nbboot.topics.protocol import Chart
from nbboot.topics.reading import Result
from nbboot.topics.trust import regions

_OUTSIDE = 0.12  # how far the axis runs past the data on each side, as a share of their range
_BIN, _EMPTY = {"kind": "bin"}, {"kind": "empty"}


def local_errors(result: Result, most: int = regions.MOST_INPUTS) -> list[Figure]:
    places = regions.ranked_inputs(result)[:most]
    return [_local_error(result, place, explained=place == places[0]) for place in places]


def _covered(result: Result, place: int, table: pd.DataFrame) -> tuple[float, float]:
    """Round ends around all but the outermost few rows, which leave room for the open bins."""
    edges = table[["start", "end"]].to_numpy()
    seen = result.once(training)
    values = seen.x[:, place]
    # Under `time` the bins hold only the later rows, but the model has seen the earlier ones too.
    inner = () if np.isnan(values).all() else seen.people.inner_range(values)
    low, high = marks.round_ends([*edges[np.isfinite(edges)], *inner])
    room = marks.round_step((high - low) / 8)
    below = (table["end"][np.isinf(table["start"])] <= low).any()
    above = (table["start"][np.isinf(table["end"])] >= high).any()
    return low - room * below, high + room * above


def _along_numbers(
    result: Result, place: int, table: pd.DataFrame, y: Spec
) -> tuple[pd.DataFrame, list[Spec]]:
    low, high = _covered(result, place, table)
    empty = table["start"].isna()
    pad = _OUTSIDE * (high - low)
    # An input with few values has bins of no width.
    half = (table["start"] == table["end"]) * pad / 4
    start, end = table["start"].clip(low, high) - half, table["end"].clip(low, high) + half
    table = table.assign(
        x=start.fillna(high + 1.25 * pad),
        x2=end.fillna(high + 2.25 * pad),
        kind=np.where(empty, "empty", "bin"),
    )
    outside = {
        "kind": "extrapolation",
        "x": [low - pad, max(high, end.max())],
        "x2": [min(low, start.min()), high + pad],
    }
    table = pd.concat([table, pd.DataFrame(outside)], ignore_index=True)
    table[["x", "x2"]] *= axes.input_unit(result, place)
    table["middle"] = (table["x"] + table["x2"]) / 2
    x = axes.along_input(result, place, (low - pad, high + (2.25 if empty.any() else 1) * pad))
    if empty.any():  # its bin stands beside the scale, and has no place on it
        last = (high + pad) * axes.input_unit(result, place)
        x["axis"]["labelExpr"] = f"+datum.value > {last:.12g} ? '' : datum.label"
    span, beyond = {"x": x, "x2": {"field": "x2"}}, {"kind": "extrapolation"}
    words = {"type": "text", "angle": 270, "fontSize": 11}
    layers = [
        layer({"type": "rect", "color": theme.WARNING, "opacity": 0.2}, beyond, **span),
        layer(words | {"text": "few or no rows"}, beyond, x=also(x, "middle")),
    ]
    for kind, colour in ((_BIN, theme.ACCENT), (_EMPTY, theme.MUTED))[: 1 + empty.any()]:
        band = {"type": "rect", "color": colour, "opacity": 0.18}
        layers += [
            layer(band, kind, **interval(y), tooltip=TIP, **span),
            layer({"type": "rule", "color": colour, "strokeWidth": 3}, kind, y=y, **span),
        ]
    if empty.any():
        name = {"type": "text", "text": "empty", "fontSize": 11, "dy": -8}
        layers.append(layer(name, _EMPTY, x=also(x, "middle"), y=y))
    return table, layers


def _along_categories(name: str, table: pd.DataFrame, y: Spec) -> tuple[pd.DataFrame, list[Spec]]:
    table = table.assign(x=marks.labels(table["where"]))
    x = marks.category("x", marks.label(name, 40), list(table["x"]), across=True)
    whisker = {"type": "rule", "color": theme.ACCENT, "strokeWidth": 3}
    return table, [
        layer(whisker, x=x, **interval(y)),
        layer(marks.dot(90, color=theme.ACCENT), x=x, y=y, tooltip=TIP),
    ]


def _how_to_read(result: Result) -> str:
    text = " Errors are drawn with their intervals, and the dashed line is their average."
    if has_open_top(result):
        text += " The long tail can take the error above any of them."
    return text + (" Only the later rows were scored." if result.settings["time"] else "")


def _caption(result: Result, name: str, table: pd.DataFrame) -> str:
    text = f"Held-out error along '{name}'."
    if len(table) > 1 and table["error"].max() > table["error"].min():
        worst = table.loc[table["error"].idxmax()]
        text = f"Held-out error was highest where '{name}' is {worst['where']}"
        text += "." if regions.stands_out(result, table, worst.name) else ", which may be chance."
    if table["guests"].any():
        host = table.loc[table["guests"], "where"].iloc[0]
        text += f" Rows too few to show apart are counted with '{host}'."
    elif (gaps := result.facts["gaps"].get(name)) and table["start"].notna().all():
        text += f" It leaves out the {count(gaps, 'row')} where it is empty."
    return text


def _local_error(result: Result, place: int, explained: bool) -> Figure:
    """Of several on a page, only the first is `explained`."""
    about, table = result.facts["inputs"][place], regions.bins(result, place)
    usual = regions.overall(result, table)
    table["tip"] = [
        f"{marks.label(row.where, 50)}: "
        f"{regions.error_text(result, row.error, row.lower, row.upper)} in {row.rows:,.0f} rows"
        for row in table.itertuples()
    ]
    spoken = "; ".join(table["tip"])
    caption = _caption(result, about["name"], table)
    if explained:
        caption += _how_to_read(result)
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
        hidden = table["start"].count() < len(about["categories"]) and not table["guests"].any()
        beyond = " Categories not shown are too rare to judge." if hidden else ""
    layers.append(marks.once(marks.dashed(opacity=0.6), y=at(usual, y)))
    return Figure(
        table,
        f"Error along {marks.label(about['name'])}",
        layers,
        160,
        alt=f"Held-out error by {about['name']}. {spoken}.",
        caption=caption + beyond,
    )


CHARTS = (Chart("local_error", local_errors, lambda result: bool(regions.ranked_inputs(result))),)

"""The learning curve, and what twice the rows would bring."""

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, TIP, interval, layer
from nbboot.results.numbers import figure, percent, percent_with_range
from nbboot.topics import axes
from nbboot.topics.error.reading import is_exact
from nbboot.topics.protocol import Chart, holding
from nbboot.topics.reading import Result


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


CHARTS = (Chart("learning", learning, holding("learning_curve")),)

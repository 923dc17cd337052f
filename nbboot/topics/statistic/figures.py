"""Charts of a bootstrap result. Draws are always binned: a median's are values from the data."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, drawn, layer, rows
from nbboot.results.bootstrap_intervals import components, distribution_of
from nbboot.results.numbers import percent, rough
from nbboot.results.wording import capital
from nbboot.stats.bootstrap.histogram import binned
from nbboot.stats.bootstrap.intervals import Distribution
from nbboot.topics.protocol import Chart, Reader, holding
from nbboot.topics.reading import Result
from nbboot.topics.statistic.text import INTERVAL_NAMES, quantity, rounded

MOST_PANELS = 6
_ROW_HEIGHT = 58
_SIDES = {"Inside the interval": theme.ACCENT, "Outside": theme.MUTED}
_WILD = 20  # times the spread of the middle 80% of the draws
_STRETCH = 2  # times the width of the bars, which any more would flatten


def bin_edges(found: Distribution) -> np.ndarray:
    """A few wild draws would otherwise squeeze all the others into one bin."""
    low, middle, high = np.quantile(found.deviation, [0.1, 0.5, 0.9])
    wild = (high > low) & (np.abs(found.deviation - middle) > _WILD * (high - low))
    return binned([(found.estimate + np.where(wild, middle, found.deviation), found.weight)])[0]


def bin_shares(found: Distribution, edges: np.ndarray) -> np.ndarray:
    nudge = 1e-6 * (edges[1] - edges[0])  # whole numbers land on the edges
    values = found.estimate + found.deviation + nudge
    weights = np.full(len(values), 1 / len(values)) if found.weight is None else found.weight
    return np.asarray(np.histogram(values, edges, weights=weights)[0])


def value_axis(field: str, name: str, edges: np.ndarray, *values: float) -> Spec:
    """The bins' range, stretched for the `values`, but not without limit."""
    low, high = edges[[0, -1]]
    room = _STRETCH * (high - low)
    near = np.clip([low, high, *values], low - room, high + room)
    return marks.number(field, marks.label(capital(name), 48), (np.nanmin(near), np.nanmax(near)))


def histogram(
    name: str, edges: np.ndarray, shares: np.ndarray, figures: Sequence[float], caption: str
) -> Figure:
    """The bars, with the estimate and the two bounds that are `figures`. The explorer's too."""
    estimate, lower, upper = figures
    start, end = edges[:-1], edges[1:]
    middle = (start + end) / 2
    inside = ((middle >= lower) & (middle <= upper)) | ((start <= lower) & (end > upper))
    table = pd.DataFrame(
        {"x": start, "end": end, "y": shares, "series": np.where(inside, *_SIDES)}
    )[shares > 0]
    table["tip"] = [f"{row.x:.6g} to {row.end:.6g}: {row.y:.1%}" for row in table.itertuples()]
    x = value_axis("x", name, edges, *figures)
    x["axis"]["grid"] = False
    y = marks.number("y", "Share of draws", marks.round_ends([0, shares.max()], 0.05))
    y["axis"] |= {"format": "~%", "minExtent": 36}
    box = {"x": x, "x2": {"field": "end"}, "y": y, "y2": {"datum": 0}, "tooltip": TIP}
    least, most = x["scale"]["domain"]
    bounds = [bound for bound in (lower, upper) if least <= bound <= most]
    cut = [end for end, off in ((least, lower < least), (most, upper > most)) if off]
    layers = [
        drawn("bars", {"type": "rect"}, None, color=marks.legend(_SIDES), **box),
        drawn("estimate", marks.dashed(), rows(x=np.clip(estimate, least, most)), x=x),
        drawn("bounds", {"type": "rule", "strokeWidth": 2}, rows(x=bounds), x=x),
        drawn("cut", marks.dot(70, shape="triangle-up"), rows(x=cut), x=x, y={"value": 6}),
    ]
    if cut:
        caption += " A triangle marks where the interval runs beyond the scale."
    if shares.any() and (beyond := 1 - shares.sum()) > 0.003:
        caption += f" {percent(beyond)} of the draws lie beyond the scale."
    title = "The sampling distribution"
    alt = f"{capital(name)}. {title}. {caption}"
    return Figure(table, title, layers, 190, caption=caption, alt=alt)


def _blurred(part: xr.Dataset, interval: xr.DataArray, edges: np.ndarray) -> list[float]:
    """The estimate and its bounds, which can be rows, rounded to far less than a bin."""
    grain = (edges[1] - edges[0]) / 20
    return [
        float(np.round(value / grain) * grain)
        for value in (float(part["estimate"]), *interval.values)
    ]


def _distribution(result: Result, part: xr.Dataset) -> Figure:
    found, kind = distribution_of(part), part["recommended"].item()
    edges = bin_edges(found)
    estimate, lower, upper = rounded(part, part["interval"].values)
    centre, span = "the estimate", f"the {result.confidence} {INTERVAL_NAMES[kind]} interval"
    if result.settings["population"] == "known":
        centre, span = "the population value", f"the middle {result.confidence} of samples"
    caption = f"Dashed: {centre}, {estimate}. Solid: {span}, {lower} to {upper}."
    if kind == "studentized":
        caption += " It allows for doubt about the spread, so it can reach past the bars."
    figures = _blurred(part, part["interval"], edges)
    return histogram(quantity(part), edges, bin_shares(found, edges), figures, caption)


def _ridges(part: xr.Dataset) -> pd.DataFrame:
    """For each population, its bars and then its interval, on a floor of its own."""
    edges, names = part["side_edges"].values, part["population"].values.tolist()
    tables = []
    for floor, name in enumerate(reversed(names)):
        own = part.sel(population=name)
        shares = own["side_share"].values
        bars = {
            "x": edges[:-1],
            "end": edges[1:],
            "y": floor + 0.2,
            "top": floor + 0.2 + 0.55 * shares / shares.max(),
        }
        tables.append(pd.DataFrame(bars).assign(kind="bar", population=name)[shares > 0])
        estimate, lower, upper = _blurred(part, own["side_interval"], edges)
        _, low, high = rounded(part, own["side_interval"].values)
        text = f"{theme.POPULATION_LABELS[name]}: {low} to {high}, SE {rough(own['side_se'])}"
        span = {"kind": "span", "estimate": estimate, "x": lower, "end": upper, "text": text}
        tables.append(pd.DataFrame([span | {"y": floor + 0.1, "top": floor + 0.87}]))
    return pd.concat(tables, ignore_index=True)


def _populations(result: Result, part: xr.Dataset) -> Figure:
    table, floors = _ridges(part), part.sizes["population"]
    x = marks.number(
        "x", marks.label(capital(quantity(part)), 48), marks.round_ends(table[["x", "end"]], 0.02)
    )
    x["axis"]["grid"] = False
    y = marks.number("y", "", (0, floors)) | {"axis": None}
    colour = marks.legend(theme.POPULATION_COLOURS, "population") | {"legend": None}
    span, end = {"kind": "span"}, {"field": "end"}
    layers = [
        layer(
            {"type": "rect", "opacity": 0.85},
            {"kind": "bar"},
            x=x,
            x2=end,
            y=y,
            y2={"field": "top"},
            color=colour,
        ),
        layer({"type": "rule", "strokeWidth": 2.5}, span, x=x, x2=end, y=y),
        layer(marks.dot(70), span, x=also(x, "estimate"), y=y),
        layer(
            {"type": "text", "align": "left"},
            span,
            x={"value": 0},
            y=also(y, "top"),
            text={"field": "text"},
        ),
    ]
    caption = f"Dot: the estimate. Line: the recommended {result.confidence} interval."
    if absent := result.facts["side_absent"]:
        names = (theme.POPULATION_LABELS[name].lower() for name in absent)
        caption += f" Not applicable here: {', '.join(names)}."
    title = "Under each estimate of the population"
    alt = f"{capital(quantity(part))}. {title}. {caption}"
    return Figure(table, title, layers, (_ROW_HEIGHT + 10) * floors, caption=caption, alt=alt)


def _for_each(draw: Callable[[Result, xr.Dataset], Figure]) -> Reader[list[Figure]]:
    return lambda result: [draw(result, part) for part in components(result.ds)[:MOST_PANELS]]


CHARTS = (
    Chart("distribution", _for_each(_distribution), lambda result: True),
    Chart(
        "populations",
        _for_each(_populations),
        holding("side_share"),
        remedy="Pass side_by_side=True to compare the four populations.",
    ),
)

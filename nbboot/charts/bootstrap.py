"""Charts of a bootstrap result. Draws are always binned: a median's are values from the data."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import theme
from nbboot.errors import InputError
from nbboot.results.bootstrap_findings import INTERVAL_NAMES, quantity, rounded
from nbboot.results.bootstrap_intervals import components, distribution_of
from nbboot.results.numbers import confidence_text, rough
from nbboot.results.schema import facts_of, settings_of
from nbboot.stats.bootstrap.histogram import binned

WIDTH = 560
MAX_PANELS = 6
ROW_HEIGHT = 58


def distribution(ds: xr.Dataset) -> Any:
    """The sampling distribution, with the estimate and the recommended interval."""
    return _stacked(ds, [_distribution(part) for part in components(ds)[:MAX_PANELS]])


def populations(ds: xr.Dataset) -> Any:
    """The distribution and interval under each estimate of the population."""
    if "side_share" not in ds:
        raise InputError(
            "This result has only one population. Pass side_by_side=True to compare all four."
        )
    return _stacked(ds, [_populations(part) for part in components(ds)[:MAX_PANELS]])


def _stacked(ds: xr.Dataset, panels: list[Any]) -> Any:
    if len(panels) == 1:
        return theme.styled(panels[0])
    chart = alt.vconcat(*panels, spacing=24)
    if (total := ds.sizes["statistic"]) > MAX_PANELS:
        chart = chart.properties(title=f"The first {MAX_PANELS} of {total:,} values")
    return theme.styled(chart)


def _bars(edges: np.ndarray, shares: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:], "share": shares})[shares > 0]


def _span(part: xr.Dataset, interval: xr.DataArray, step: float) -> dict[str, Any]:
    """An interval to draw, rounded to far less than a bin, and as text."""
    values = [float(part["estimate"]), *interval.to_numpy()]
    estimate, lower, upper = (round(value / step * 20) * step / 20 for value in values)
    _, low, high = rounded(part, values[1:])
    return {"estimate": estimate, "lower": lower, "upper": upper, "text": f"{low} to {high}"}


def _x(field: str, part: xr.Dataset, bars: pd.DataFrame, spans: pd.DataFrame) -> alt.X:
    lower = min(bars["start"].min(), spans["lower"].min())
    upper = max(bars["end"].max(), spans["upper"].max())
    margin, size = (upper - lower) / 40, max(abs(lower), abs(upper))
    if bars["start"].nunique() == 1:
        margin *= 400
    name = quantity(part)
    return alt.X(
        f"{field}:Q",
        title=name[:1].upper() + name[1:],
        scale=alt.Scale(domain=[lower - margin, upper + margin], nice=False, zero=False),
        axis=alt.Axis(grid=False, tickCount=7, format=",f" if 1e-4 < size < 1e9 else "~e"),
    )


def _distribution(part: xr.Dataset) -> Any:
    found, settings = distribution_of(part), settings_of(part)
    edges, shares = binned([(found.estimate + found.deviation, found.weight)])
    bars = _bars(edges, shares[0])
    span = pd.DataFrame([_span(part, part["interval"], edges[1] - edges[0])])
    top = float(shares.max())
    span["height"] = 1.1 * top
    known = settings["population"] == "known"
    y = alt.Y(
        "share:Q",
        title=f"Share of {'samples' if known else 'resamples'}",
        scale=alt.Scale(domain=[0, 1.18 * top], nice=False),
        axis=alt.Axis(format="~%", tickCount=4, values=_ticks(top)),
    )
    tooltip = [alt.Tooltip("start:Q", title="From", format=".6~g")]
    tooltip += [alt.Tooltip("end:Q", title="To", format=".6~g")]
    tooltip += [alt.Tooltip("share:Q", title="Share", format=".1%")]
    histogram = (
        alt.Chart(bars)
        .mark_rect(color=theme.POPULATION_COLOURS[settings["population"]], opacity=0.85)
        .encode(_x("start", part, bars, span), y, x2="end:Q", y2=alt.datum(0), tooltip=tooltip)
    )
    marks = alt.Chart(span)
    layers = [
        histogram,
        marks.mark_rule(strokeDash=[4, 3]).encode(x="estimate:Q", y="height:Q", y2=alt.datum(0)),
        *_interval_marks(marks, "height:Q"),
    ]
    kind = INTERVAL_NAMES[part["recommended"].item()]
    level = confidence_text(settings["confidence"])
    estimate = rounded(part, part["interval"].values)[0]
    subtitle = (
        f"Dot: the {'population value' if known else 'estimate'}, {estimate}. Line: "
        f"{f'the middle {level} of samples' if known else f'the {level} {kind} interval'}, "
        f"{span['text'][0]}."
    )
    if kind == "studentized":
        subtitle += " It allows for doubt about the spread, so it can reach past the bars."
    title = alt.Title("The sampling distribution", subtitle=subtitle, limit=WIDTH)
    return alt.layer(*layers).properties(width=WIDTH, height=200, title=title)


def _ticks(top: float) -> list[float]:
    step = next(s for s in (0.01, 0.02, 0.05, 0.1, 0.25) if top <= 4.5 * s)
    return [step * place for place in range(int(top / step + 1e-9) + 1)]


def _interval_marks(marks: alt.Chart, height: str) -> list[Any]:
    return [
        marks.mark_rule(strokeWidth=2.5).encode(x="lower:Q", x2="upper:Q", y=height),
        marks.mark_circle(size=70, opacity=1).encode(x="estimate:Q", y=height),
    ]


def _populations(part: xr.Dataset) -> Any:
    edges, names = part["side_edges"].to_numpy(), part["population"].to_numpy().tolist()
    ridges, rows = [], []
    for place, name in enumerate(names):
        own, floor = part.sel(population=name), len(names) - 1 - place
        bars = _bars(edges, own["side_share"].to_numpy())
        heights = 0.72 * bars["share"] / bars["share"].max()
        ridge = {"floor": floor + 0.2, "ceiling": floor + 0.2 + heights}
        ridges.append(bars.assign(population=name, **ridge))
        span = _span(part, own["side_interval"], edges[1] - edges[0])
        span["text"] = f"{span['text']}\nSE {rough(own['side_se'])}"
        label = theme.POPULATION_LABELS[name]
        rows.append(span | {"label": label, "height": floor + 0.1, "middle": floor + 0.45})
    bars, spans = pd.concat(ridges), pd.DataFrame(rows)
    histograms = (
        alt.Chart(bars)
        .mark_rect(opacity=0.85)
        .encode(
            _x("start", part, bars, spans),
            alt.Y("floor:Q", axis=None, scale=alt.Scale(domain=[-0.1, len(names)], nice=False)),
            alt.Color("population:N", legend=None).scale(**_colours()),
            x2="end:Q",
            y2="ceiling:Q",
        )
    )
    marks = alt.Chart(spans)
    labels = marks.mark_text(align="right", dx=-6).encode(x=alt.value(0), y="middle:Q")
    figures = marks.mark_text(align="left", dx=6, dy=-6, lineBreak="\n")
    layers = [
        histograms,
        *_interval_marks(marks, "height:Q"),
        labels.encode(text="label:N"),
        figures.encode(x=alt.value("width"), y="middle:Q", text="text:N"),
    ]
    level = confidence_text(settings_of(part)["confidence"])
    subtitle = [f"Dot: the estimate. Line: the recommended {level} interval."]
    if absent := facts_of(part)["side_absent"]:
        listed = ", ".join(theme.POPULATION_LABELS[name].lower() for name in absent)
        subtitle.append(f"Not applicable here: {listed}.")
    title = alt.Title("Under each estimate of the population", subtitle=subtitle, limit=WIDTH)
    return alt.layer(*layers).properties(
        width=WIDTH - 130, height=ROW_HEIGHT * len(names), title=title
    )


def _colours() -> Any:
    return theme.colour_scale(theme.POPULATION_COLOURS)

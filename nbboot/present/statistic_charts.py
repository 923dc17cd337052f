"""A statistic's sampling distribution and intervals, as charts and in the explorer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.controls import Choice, Tab, View, picker
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, drawn, layer, line_key, rows
from nbboot.present.result import Result
from nbboot.present.statistic import INTERVAL_NAMES, quantity, rounded
from nbboot.present.topic import Chart, Reader, Topic, holding
from nbboot.results.bootstrap_intervals import components, distribution_of
from nbboot.results.contents.statistic import STATISTIC
from nbboot.stats.bootstrap.histogram import binned
from nbboot.stats.bootstrap.intervals import UNDEFINED, Distribution
from nbboot.words.names import capital
from nbboot.words.numbers import confidence_text, count, figure, percent, rough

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


CONFIDENCES = (0.5, 0.6, 0.68, 0.75, 0.8, 0.85, 0.9, 0.95, 0.975, 0.98, 0.99, 0.995)
_ROUND_COUNTS = [m * 10**power for power in range(7) for m in (10, 15, 20, 30, 50, 70)]
_HEIGHT = 170


class _Component:
    """One value of the statistic, from the first so many draws."""

    def __init__(self, part: xr.Dataset, counts: list[int]) -> None:
        self.name = marks.label(capital(quantity(part)), 44)
        self.estimate, self.counts = float(part["estimate"]), counts
        worked = np.isfinite(part["deviation"].values).cumsum()
        self.first = {n: distribution_of(part, n) for n in counts if worked[n - 1] > 1}
        self.whole = self.first.get(counts[-1]) or distribution_of(part)
        self.edges = bin_edges(self.whole)
        self.interval = lru_cache(1024)(self._interval)

    def _interval(self, kind: str, confidence: float, replicates: int) -> tuple[float, float]:
        found = self.first.get(replicates)
        return UNDEFINED if found is None else found.interval(kind, confidence)

    def text(self, value: float) -> str:
        """Finer than a verdict rounds, so that the methods can be told apart."""
        return figure(value, min(self.whole.se / 5, 2 * (self.edges[1] - self.edges[0])), digits=6)

    def axis(self, field: str, *bounds: float) -> Spec:
        return value_axis(field, self.name, self.edges, self.estimate, *bounds)


class _Draws:
    def __init__(self, result: Result) -> None:
        self.ds = ds = result.ds
        self.settings = result.settings
        total = ds.sizes["replicate"]
        # An exact result lists its samples in order, so the first few are no sample of them.
        counts = [n for n in _ROUND_COUNTS if n < total and "weight" not in ds] + [total]
        self.component = cache(lambda place: _Component(self._part(place), counts))
        self.kinds = [str(kind) for kind in ds["interval_type"].values]
        names = ds["statistic"].values if "statistic" in ds.dims else [""]
        self.statistic = picker("Statistic", names)
        methods = [(capital(INTERVAL_NAMES[kind]), kind) for kind in self.kinds]
        self.method = Choice("Method", methods, self.kinds[0])
        own = self.settings["confidence"]
        levels = [(confidence_text(level), level) for level in sorted({*CONFIDENCES, own})]
        self.confidence = Choice("Confidence", levels, own, slider=True)
        self.replicates = Choice("Replicates", [(f"{n:,}", n) for n in counts], total, slider=True)
        self._recommend()
        self.statistic.observe(self._recommend, "value")

    def _part(self, place: int) -> xr.Dataset:
        return self.ds.isel(statistic=place) if "statistic" in self.ds.dims else self.ds

    def _recommended(self, place: int) -> str:
        return str(self.ds["recommended"].values.flat[place])

    def _recommend(self, _: Any = None) -> None:
        self.method.value = self._recommended(self.statistic.value)

    def tab(self) -> Tab:
        controls = (self.statistic, self.method, self.confidence, self.replicates)
        draws = [self._distribution, self._methods]
        draws += [self._settling, self._precision] if len(self.replicates.options) > 1 else []
        return Tab("Distribution", [View(draw, controls) for draw in draws], [controls])

    def _distribution(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        lower, upper = part.interval(kind, confidence, replicates)
        found = part.first.get(replicates)
        shares = bin_shares(found, part.edges) if found else np.zeros(len(part.edges) - 1)
        name = f"{confidence_text(confidence)} {INTERVAL_NAMES[kind]} interval"
        estimate, low, high = map(part.text, (part.estimate, lower, upper))
        note = f"The estimate (dashed) is {estimate}. The {name} is {low} to {high}."
        if np.isnan(lower):
            note = f"The {name} is undefined for these draws. Try another method."
        elif self.settings["population"] == "known":
            share = confidence_text(confidence)
            note = f"The population's value is {estimate}; {share} of samples give {low} to {high}."
        bars = histogram(part.name, part.edges, shares, (part.estimate, lower, upper), note)
        return replace(
            bars, title=f"The distribution of {count(replicates, 'draw')}", height=_HEIGHT
        )

    def _methods(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        bounds = np.array([part.interval(each, confidence, replicates) for each in self.kinds])
        names = [capital(INTERVAL_NAMES[each]) for each in self.kinds]
        x, y = part.axis("x", *bounds.ravel()), marks.category("method", None, names)
        lower, upper = np.clip(bounds, *x["scale"]["domain"]).T
        texts = [" to ".join(map(part.text, pair)) for pair in bounds]
        cut = (bounds[:, 0] < lower) | (bounds[:, 1] > upper)
        texts = [
            f"{text} (beyond the scale)" if off else text
            for text, off in zip(texts, cut, strict=True)
        ]
        colours = np.where(np.array(self.kinds) == kind, theme.ACCENT, theme.MUTED)
        spans = pd.DataFrame({"method": names, "x": lower, "end": upper, "colour": colours})
        texts = np.where(np.isnan(lower), "undefined", texts).tolist()
        labels = rows(
            method=names, x=np.nan_to_num((lower + upper) / 2, nan=part.estimate), t=texts
        )
        bar = {"type": "rule", "strokeWidth": 5, "strokeCap": "round"}
        colour = {"field": "colour", "type": "nominal", "scale": None}
        layers = [
            drawn("spans", bar, None, x=x, x2={"field": "end"}, y=y, color=colour),
            drawn("estimates", marks.dot(40), rows(method=names, x=part.estimate), x=x, y=y),
            drawn("labels", {"type": "text", "dy": -12}, labels, x=x, y=y, text={"field": "t"}),
        ]
        note = f"nbboot recommends the {INTERVAL_NAMES[self._recommended(place)]} interval here."
        title = f"Each method at {confidence_text(confidence)}"
        return Figure(spans, title, layers, _HEIGHT + 26, caption=note)

    def _counts_axis(self, part: _Component) -> Spec:
        x = marks.number("x", "Replicates (log scale)", (part.counts[0], part.counts[-1]), "log")
        ticks = [n for n in part.counts if str(n).rstrip("0") in ("1", "3")]
        return x | {"axis": x["axis"] | {"format": ",", "values": ticks, "grid": False}}

    def _settling(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        bounds = np.array([part.interval(kind, confidence, n) for n in part.counts])
        x, y = self._counts_axis(part), part.axis("y", *bounds[-1])
        lower, upper = np.clip(bounds, *y["scale"]["domain"]).T
        band = pd.DataFrame({"x": part.counts, "y": lower, "upper": upper})
        line = {"type": "line", "color": theme.ACCENT}
        area = {"type": "area", "color": theme.ACCENT, "opacity": 0.18}
        layers = [
            drawn("band", area, None, x=x, y=y, y2={"field": "upper"}),
            drawn("lower", line, None, x=x, y=y),
            drawn("upper", line, None, x=x, y=also(y, "upper")),
            drawn("cursor", marks.dashed(), rows(x=replicates), x=x),
        ]
        note = "Once the edges run flat, more replicates change nothing. Only more rows narrow it."
        if (bounds[:, 0] < lower).any() or (bounds[:, 1] > upper).any():
            note += " Where an edge touches the frame, it is beyond the scale."
        return Figure(band, "How the interval settles", layers, _HEIGHT - 30, caption=note)

    def _precision(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        counts, found = list(part.first), list(part.first.values())
        values = np.array([[each.se for each in found], [each.bias for each in found]])
        colours = {"Standard error": theme.VARIANCE, "Bias": theme.BIAS}
        x = self._counts_axis(part)
        y = marks.number("y", part.name, marks.round_ends([0, *values.ravel()], 0.05))
        series = np.repeat([*colours], len(counts))
        table = pd.DataFrame({"x": counts * 2, "y": values.ravel(), "series": series})
        layers = [
            drawn("errors", {"type": "line"}, None, x=x, y=y, color=line_key(colours)),
            drawn("cursor", marks.dashed(), rows(x=replicates), x=x),
        ]
        note = "Too few of these draws worked."
        if here := part.first.get(replicates):
            se, bias = figure(here.se), figure(here.bias, digits=2)
            note = (
                f"From {count(replicates, 'draw')}, the standard error is {se} and the bias {bias}."
            )
        title = "How the standard error and the bias settle"
        return Figure(table, title, layers, _HEIGHT - 56, caption=note)


def tabs(result: Result) -> Iterator[Tab]:
    yield _Draws(result).tab()


TOPIC = Topic(kinds=STATISTIC.kinds, charts=CHARTS, tabs=tabs)

"""A bootstrap: its distribution, its intervals, and how they settle as the replicates grow."""

from functools import cache, lru_cache
from typing import Any

import ipywidgets as widgets
import numpy as np
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.figure import Spec
from nbboot.charts.marks import also
from nbboot.jupyter import board
from nbboot.jupyter.panel import Panel, drawn, line_key, rows
from nbboot.results import schema
from nbboot.results.bootstrap_findings import INTERVAL_NAMES, quantity
from nbboot.results.bootstrap_intervals import distribution_of
from nbboot.results.numbers import confidence_text, count, figure, percent
from nbboot.stats.bootstrap.histogram import binned
from nbboot.stats.bootstrap.intervals import UNDEFINED, Distribution

CONFIDENCES = (0.5, 0.6, 0.68, 0.75, 0.8, 0.85, 0.9, 0.95, 0.975, 0.98, 0.99, 0.995)
_ROUND_COUNTS = [m * 10**power for power in range(7) for m in (10, 15, 20, 30, 50, 70)]
_SIDES = {"Inside the interval": theme.ACCENT, "Outside": theme.MUTED}
_HEIGHT = 170


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _tamed(values: np.ndarray) -> np.ndarray:
    """A few wild draws would otherwise squeeze all the others into one bin."""
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    return np.where((high > low) & (np.abs(values - middle) > 20 * (high - low)), middle, values)


class _Component:
    """One value of the statistic, from the first so many draws."""

    def __init__(self, part: xr.Dataset, counts: list[int]) -> None:
        self.name = marks.label(_capital(quantity(part)), 44)
        self.estimate, self.counts = float(part["estimate"]), counts
        worked = np.isfinite(part["deviation"].values).cumsum()
        self.first = {n: distribution_of(part, n) for n in counts if worked[n - 1] > 1}
        self.whole = self.first.get(counts[-1]) or distribution_of(part)
        self.edges = binned([(self.estimate + _tamed(self.whole.deviation), self.whole.weight)])[0]
        self.interval = lru_cache(1024)(self._interval)

    def _interval(self, kind: str, confidence: float, replicates: int) -> tuple[float, float]:
        found = self.first.get(replicates)
        return UNDEFINED if found is None else found.interval(kind, confidence)

    def text(self, value: float) -> str:
        """Finer than a verdict rounds, so that the methods can be told apart."""
        return figure(value, min(self.whole.se / 5, 2 * (self.edges[1] - self.edges[0])), digits=6)

    def shares(self, found: Distribution) -> np.ndarray:
        nudge = 1e-6 * (self.edges[1] - self.edges[0])  # whole numbers land on the edges
        values = self.estimate + found.deviation + nudge
        weights = np.full(len(values), 1 / len(values)) if found.weight is None else found.weight
        return np.asarray(np.histogram(values, self.edges, weights=weights)[0])

    def axis(self, field: str, *bounds: float) -> Spec:
        """The bins' range, stretched for the bounds, but not without limit."""
        low, high = self.edges[[0, -1]]
        near = np.clip([low, high, self.estimate, *bounds], 2 * low - high, 2 * high - low)
        return marks.number(field, self.name, (np.nanmin(near), np.nanmax(near)))


class BootstrapPage:
    def __init__(self, ds: xr.Dataset) -> None:
        self.ds, self.settings = ds, schema.settings_of(ds)
        total = ds.sizes["replicate"]
        # An exact result lists its samples in order, so the first few are no sample of them.
        counts = [n for n in _ROUND_COUNTS if n < total and "weight" not in ds] + [total]
        self.component = cache(lambda place: _Component(self._part(place), counts))
        self.kinds = [str(kind) for kind in ds["interval_type"].values]
        names = ds["statistic"].values if "statistic" in ds.dims else [""]
        self.statistic = board.picker("Statistic", names)
        methods = [(_capital(INTERVAL_NAMES[kind]), kind) for kind in self.kinds]
        self.method = widgets.Dropdown(options=methods, description="Method")
        own = self.settings["confidence"]
        levels = [(confidence_text(level), level) for level in sorted({*CONFIDENCES, own})]
        self.confidence = widgets.SelectionSlider(
            options=levels, value=own, description="Confidence"
        )
        self.replicates = widgets.SelectionSlider(
            options=[(f"{n:,}", n) for n in counts], value=total, description="Replicates"
        )
        self._recommend()
        self.statistic.observe(self._recommend, "value")

    def _part(self, place: int) -> xr.Dataset:
        return self.ds.isel(statistic=place) if "statistic" in self.ds.dims else self.ds

    def _recommended(self, place: int) -> str:
        return str(self.ds["recommended"].values.flat[place])

    def _recommend(self, _: Any = None) -> None:
        self.method.value = self._recommended(self.statistic.value)

    def widget(self) -> Any:
        controls = (self.statistic, self.method, self.confidence, self.replicates)
        draws = [self._distribution, self._methods]
        draws += [self._settling, self._precision] if len(self.replicates.options) > 1 else []
        return board.page(controls, board.linked(*((draw, controls) for draw in draws)))

    def _distribution(self, place: int, kind: str, confidence: float, replicates: int) -> Panel:
        part = self.component(place)
        lower, upper = part.interval(kind, confidence, replicates)
        found = part.first.get(replicates)
        shares = part.shares(found) if found else np.zeros(len(part.edges) - 1)
        start, end, used = part.edges[:-1], part.edges[1:], shares > 0
        middle = (start + end) / 2
        inside = ((middle >= lower) & (middle <= upper)) | ((start <= lower) & (end > upper))
        sides = np.where(inside, *_SIDES)
        bars = rows(x=start[used], end=end[used], y=shares[used], series=sides[used])
        x = part.axis("x", lower, upper)
        x["axis"]["grid"] = False
        y = marks.number("y", "Share of draws", marks.round_ends([0, shares.max()], 0.05))
        y["axis"] |= {"format": "~%", "minExtent": 36}
        box = {"x": x, "x2": {"field": "end"}, "y": y, "y2": {"datum": 0}}
        bound = {"type": "rule", "strokeWidth": 2, "clip": True}
        layers = [
            drawn("bars", {"type": "rect"}, bars, color=marks.legend(_SIDES), **box),
            drawn("estimate", marks.dashed(), rows(x=part.estimate), x=x),
            drawn("bounds", bound, rows(x=[lower, upper]), x=x),
        ]
        name = f"{confidence_text(confidence)} {INTERVAL_NAMES[kind]} interval"
        estimate, low, high = map(part.text, (part.estimate, lower, upper))
        note = f"The estimate (dashed) is {estimate}. The {name} is {low} to {high}."
        if np.isnan(lower):
            note = f"The {name} is undefined for these draws. Try another method."
        elif self.settings["population"] == "known":
            share = confidence_text(confidence)
            note = f"The population's value is {estimate}; {share} of samples give {low} to {high}."
        if found and (beyond := 1 - shares.sum()) > 0.003:
            note += f" {percent(beyond)} of the draws lie beyond the scale."
        return Panel(f"The distribution of {count(replicates, 'draw')}", note, layers, _HEIGHT)

    def _methods(self, place: int, kind: str, confidence: float, replicates: int) -> Panel:
        part = self.component(place)
        bounds = np.array([part.interval(each, confidence, replicates) for each in self.kinds])
        names = [_capital(INTERVAL_NAMES[each]) for each in self.kinds]
        x, y = part.axis("x", *bounds.ravel()), marks.category("method", None, names)
        lower, upper = np.clip(bounds, *x["scale"]["domain"]).T
        texts = [" to ".join(map(part.text, pair)) for pair in bounds]
        colours = np.where(np.array(self.kinds) == kind, theme.ACCENT, theme.MUTED)
        spans = rows(method=names, x=lower, end=upper, colour=colours)
        texts = np.where(np.isnan(lower), "undefined", texts).tolist()
        labels = rows(
            method=names, x=np.nan_to_num((lower + upper) / 2, nan=part.estimate), t=texts
        )
        bar = {"type": "rule", "strokeWidth": 5, "strokeCap": "round"}
        colour = {"field": "colour", "type": "nominal", "scale": None}
        layers = [
            drawn("spans", bar, spans, x=x, x2={"field": "end"}, y=y, color=colour),
            drawn("estimates", marks.dot(40), rows(method=names, x=part.estimate), x=x, y=y),
            drawn("labels", {"type": "text", "dy": -12}, labels, x=x, y=y, text={"field": "t"}),
        ]
        note = f"nbboot recommends the {INTERVAL_NAMES[self._recommended(place)]} interval here."
        return Panel(f"Each method at {confidence_text(confidence)}", note, layers, _HEIGHT + 26)

    def _counts_axis(self, part: _Component) -> Spec:
        x = marks.number("x", "Replicates (log scale)", (part.counts[0], part.counts[-1]), "log")
        ticks = [n for n in part.counts if str(n).rstrip("0") in ("1", "3")]
        return x | {"axis": x["axis"] | {"format": ",", "values": ticks, "grid": False}}

    def _settling(self, place: int, kind: str, confidence: float, replicates: int) -> Panel:
        part = self.component(place)
        bounds = np.array([part.interval(kind, confidence, n) for n in part.counts])
        x, y = self._counts_axis(part), part.axis("y", *bounds[-1])
        lower, upper = np.clip(bounds, *y["scale"]["domain"]).T
        band = rows(x=part.counts, y=lower, upper=upper)
        line = {"type": "line", "color": theme.ACCENT}
        area = {"type": "area", "color": theme.ACCENT, "opacity": 0.18}
        layers = [
            drawn("band", area, band, x=x, y=y, y2={"field": "upper"}),
            drawn("lower", line, band, x=x, y=y),
            drawn("upper", line, band, x=x, y=also(y, "upper")),
            drawn("cursor", marks.dashed(), rows(x=replicates), x=x),
        ]
        note = "Once the edges run flat, more replicates change nothing. Only more rows narrow it."
        return Panel("How the interval settles", note, layers, _HEIGHT - 30)

    def _precision(self, place: int, kind: str, confidence: float, replicates: int) -> Panel:
        part = self.component(place)
        counts, found = list(part.first), list(part.first.values())
        values = np.array([[each.se for each in found], [each.bias for each in found]])
        colours = {"Standard error": theme.VARIANCE, "Bias": theme.BIAS}
        x = self._counts_axis(part)
        y = marks.number("y", part.name, marks.round_ends([0, *values.ravel()], 0.05))
        data = rows(x=counts * 2, y=values.ravel(), series=np.repeat([*colours], len(counts)))
        layers = [
            drawn("errors", {"type": "line"}, data, x=x, y=y, color=line_key(colours)),
            drawn("cursor", marks.dashed(), rows(x=replicates), x=x),
        ]
        note = "Too few of these draws worked."
        if here := part.first.get(replicates):
            se, bias = figure(here.se), figure(here.bias, digits=2)
            note = (
                f"From {count(replicates, 'draw')}, the standard error is {se} and the bias {bias}."
            )
        return Panel("How the standard error and the bias settle", note, layers, _HEIGHT - 56)

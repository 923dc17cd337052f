"""A statistic's sampling distribution and intervals, as charts and in the explorer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.controls import Choice, Tab, View, picker
from nbboot.charts.figure import Figure
from nbboot.charts.marks import Spec, also, drawn, layer, line_key, rows
from nbboot.present.result import Result
from nbboot.present.statistic import (
    INTERVAL_NAMES,
    REASONS,
    TAIL_DRAWS,
    Rounded,
    estimate_of,
    heading,
    is_known,
    left_out,
    replicates_needed,
)
from nbboot.present.topic import Chart, Reader, Topic, holding
from nbboot.results.bootstrap_intervals import components, distribution_of
from nbboot.results.contents.statistic import STATISTIC
from nbboot.stats.bootstrap.intervals import UNDEFINED, Distribution, bin_edges
from nbboot.words.language import N_, gettext
from nbboot.words.messages import paragraph, say, say_n
from nbboot.words.numbers import confidence_text, whole

MOST_PANELS = 6
CONFIDENCES = (0.5, 0.6, 0.68, 0.75, 0.8, 0.85, 0.9, 0.95, 0.975, 0.98, 0.99, 0.995)
_ROUND_COUNTS = [m * 10**power for power in range(7) for m in (10, 15, 20, 30, 50, 70)]
_HEIGHT, _ROW_HEIGHT = 170, 68
_WILD = 20  # times the spread of the middle 80% of the draws
_STRETCH = 2  # times the width of the bars, which any more would flatten


def _tame_edges(found: Distribution) -> np.ndarray:
    """A few wild draws would otherwise squeeze all the others into one bin."""
    low, middle, high = np.quantile(found.deviation, [0.1, 0.5, 0.9])
    wild = (high > low) & (np.abs(found.deviation - middle) > _WILD * (high - low))
    tame = {"estimate": found.estimate, "deviation": np.where(wild, middle, found.deviation)}
    return bin_edges([Distribution(tame, found.weight)])


def _value_axis(field: str, name: str, edges: np.ndarray, *values: float) -> Spec:
    """The bins' range, stretched for the `values`, but not without limit."""
    low, high = edges[[0, -1]]
    room = _STRETCH * (high - low)
    near = np.clip([low, high, *values], low - room, high + room)
    return marks.number(field, marks.label(name, 64), (np.nanmin(near), np.nanmax(near)))


def _blurred(estimate: Rounded, edges: np.ndarray) -> list[float]:
    """The estimate and its bounds, which can be rows, rounded to far less than a bin."""
    grain = (edges[1] - edges[0]) / 20
    return [float(np.round(value / grain) * grain) for value in estimate]


def _key(result: Result, estimate: Rounded, kind: str, confidence: str) -> str:
    """What the lines on a histogram are."""
    message = N_(
        "Dashed: the estimate, {estimate.point}. Solid: the {confidence} interval ({method}), "
        "{estimate.span}."
    )
    if np.isnan(estimate.lower):
        message = N_("The {confidence} interval ({method}) is undefined here. Try another method.")
    elif is_known(result):
        message = N_(
            "Dashed: the population value, {estimate.point}. Solid: the middle {confidence} of "
            "samples, {estimate.span}."
        )
    return say(message, estimate=estimate, confidence=confidence, method=say(INTERVAL_NAMES[kind]))


def _histogram(
    name: str, edges: np.ndarray, shares: np.ndarray, figures: Sequence[float], *notes: str
) -> Figure:
    """The bars, with the estimate and the two bounds that are `figures`."""
    estimate, lower, upper = figures
    start, end = edges[:-1], edges[1:]
    middle = (start + end) / 2
    inside = ((middle >= lower) & (middle <= upper)) | ((start <= lower) & (end > upper))
    sides = {say("Inside the interval"): theme.ACCENT, say("Outside"): theme.MUTED}
    table = pd.DataFrame({"x": start, "end": end, "y": shares, "series": np.where(inside, *sides)})
    x = _value_axis("x", name, edges, *figures)
    x["axis"]["grid"] = False
    y = marks.number("y", say("Share of draws"), marks.round_ends([0, shares.max()], 0.05))
    y["axis"] |= {"format": "~%", "minExtent": 36}
    tips = ("x", say("From"), ".6~g"), ("end", say("To"), ".6~g"), ("y", y["title"], ".1%")
    tooltip = [{"field": f, "title": t, "format": d, "type": "quantitative"} for f, t, d in tips]
    box: Spec = {"x": x, "x2": {"field": "end"}, "y": y, "y2": {"datum": 0}, "tooltip": tooltip}
    least, most = x["scale"]["domain"]
    bounds = [bound for bound in (lower, upper) if least <= bound <= most]
    cut = [end for end, off in ((least, lower < least), (most, upper > most)) if off]
    layers = [
        drawn("bars", {"type": "rect"}, None, color=marks.legend(sides), **box),
        drawn("estimate", marks.dashed(), rows(x=np.clip(estimate, least, most)), x=x),
        drawn("bounds", {"type": "rule", "strokeWidth": 2}, rows(x=bounds), x=x),
        drawn("cut", marks.dot(70, shape="triangle-up"), rows(x=cut), x=x, y={"value": 6}),
    ]
    if cut:
        notes += (say("A triangle marks where the interval runs beyond the scale."),)
    if shares.any() and (beyond := 1 - shares.sum()) > 0.003:
        notes += (say("{share:percent} of the draws lie beyond the scale.", share=beyond),)
    title, caption = say("The sampling distribution"), paragraph(notes)
    alt = say("{name}. {title}. {caption}", name=name, title=title, caption=caption)
    return Figure(table[shares > 0], title, layers, 190, caption=caption, alt=alt)


def _distribution(result: Result, part: xr.Dataset) -> Figure:
    found, estimate, kind = distribution_of(part), estimate_of(part), part["recommended"].item()
    edges, notes = _tame_edges(found), [_key(result, estimate, kind, result.confidence)]
    if kind == "studentized":
        notes.append(say("It allows for doubt about the spread, so it can reach past the bars."))
    figures = _blurred(estimate, edges)
    return _histogram(heading(result, part), edges, found.histogram(edges), figures, *notes)


def _population_label(name: str) -> str:
    return gettext(theme.POPULATION_LABELS.get(name, name))


def _ridges(part: xr.Dataset) -> pd.DataFrame:
    """For each population, its bars and then its interval, on a floor of its own."""
    edges, tables = part["side_edges"].values, []
    for floor, name in enumerate(part["population"].values[::-1].tolist()):
        own = part.sel(population=name)
        shares, base = own["side_share"].values, floor + 0.2
        tops = base + 0.55 * shares / shares.max()
        bars = pd.DataFrame({"x": edges[:-1], "end": edges[1:], "y": base, "top": tops})
        tables.append(bars.assign(kind="bar", population=name)[shares > 0])
        found = Rounded.of(part["estimate"], own["side_interval"].values, part["se"])
        estimate, lower, upper = _blurred(found, edges)
        text = say(
            "{population}: {estimate.span}, SE {se:rough}",
            population=_population_label(name),
            estimate=found,
            se=own["side_se"],
        )
        span = {"kind": "span", "estimate": estimate, "x": lower, "end": upper, "text": text}
        tables.append(pd.DataFrame([span | {"y": floor + 0.1, "top": floor + 0.87}]))
    return pd.concat(tables, ignore_index=True)


def _populations(result: Result, part: xr.Dataset) -> Figure:
    table, name, floors = _ridges(part), heading(result, part), result.names("population")
    x = marks.number("x", marks.label(name, 64), marks.round_ends(table[["x", "end"]], 0.02))
    x["axis"]["grid"] = False
    y = marks.number("y", "", (0, len(floors))) | {"axis": None}
    colours = {floor: theme.POPULATION_COLOURS.get(floor, theme.MUTED) for floor in floors}
    colour = marks.legend(colours, "population") | {"legend": None}
    span, across = {"kind": "span"}, {"x": x, "x2": {"field": "end"}, "y": y}
    bar, label = {"type": "rect", "opacity": 0.85}, {"type": "text", "align": "left"}
    layers = [
        layer(bar, {"kind": "bar"}, **across, y2={"field": "top"}, color=colour),
        layer({"type": "rule", "strokeWidth": 2.5}, span, **across),
        layer(marks.dot(70), span, x=also(x, "estimate"), y=y),
        layer(label, span, x={"value": 0}, y=also(y, "top"), text={"field": "text"}),
    ]
    key = say("Dot: the estimate. Line: the recommended {level} interval.", level=result.confidence)
    # Formats 1 and 2 hold an error's message in place of a code, and that can quote a cell.
    absent = [
        left_out(_population_label(other), say(REASONS.get(code, REASONS["unsuited"])))
        for other, code in result.facts["side_absent"].items()
    ]
    title, caption = say("Under each estimate of the population"), paragraph([key, *absent])
    alt = say("{name}. {title}. {caption}", name=name, title=title, caption=caption)
    return Figure(table, title, layers, _ROW_HEIGHT * len(floors), caption=caption, alt=alt)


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


class _Component:
    """One value of the statistic, from the first so many draws."""

    def __init__(self, result: Result, part: xr.Dataset, counts: list[int]) -> None:
        self.name = marks.label(heading(result, part), 44)
        self.estimate, self.recommended = float(part["estimate"]), part["recommended"].item()
        worked = np.isfinite(part["deviation"].values).cumsum()
        self.first = {n: distribution_of(part, n) for n in counts if worked[n - 1] > 1}
        every = self.first.get(counts[-1]) or distribution_of(part)
        self.edges = _tame_edges(every)
        # Wild draws swell the standard error, and must not round the bounds away.
        self.se = min(every.se, 5 * (self.edges[1] - self.edges[0]))
        self.interval = lru_cache(1024)(self._interval)
        self.own, self.is_exact = (result.settings["confidence"], counts[-1]), "weight" in part

    def is_short(self, kind: str, confidence: float, replicates: int, draws: int) -> bool:
        """Whether the interval rests on draws, and has fewer than these beyond each end."""
        is_drawn = not self.is_exact and kind != "score" and self.se > 0
        return is_drawn and replicates < replicates_needed(confidence, draws)

    def is_offered(self, kind: str, confidence: float, replicates: int) -> bool:
        """The result's own interval always is, and any other needs a draw beyond each end."""
        return (confidence, replicates) == self.own or not self.is_short(
            kind, confidence, replicates, 1
        )

    def _interval(self, kind: str, confidence: float, replicates: int) -> Rounded:
        found = (
            self.first.get(replicates) if self.is_offered(kind, confidence, replicates) else None
        )
        bounds = UNDEFINED if found is None else found.interval(kind, confidence)
        return Rounded.of(self.estimate, bounds, self.se)

    def axis(self, field: str, *bounds: float) -> Spec:
        return _value_axis(field, self.name, self.edges, self.estimate, *bounds)


class _Explorer:
    """Each view is drawn from a component's place, a method, a confidence and a count of draws."""

    def __init__(self, result: Result) -> None:
        ds, total = result.ds, result.ds.sizes["replicate"]
        self.result, self.kinds = result, result.names("interval_type")
        # An exact result lists its samples in order, so the first few are no sample of them.
        self.counts = [n for n in _ROUND_COUNTS if n < total and "weight" not in ds] + [total]
        self.component = cache(self._component)

    def _component(self, place: int) -> _Component:
        part = self.result.ds.isel(statistic=place, missing_dims="ignore")
        return _Component(self.result, part, self.counts)

    def tab(self) -> Tab:
        ds, own = self.result.ds, self.result.settings["confidence"]
        statistic = picker(
            say("Statistic"), ds["statistic"].values if "statistic" in ds.dims else [""]
        )
        methods = [(say(INTERVAL_NAMES[kind]), kind) for kind in self.kinds]
        method = Choice(say("Method"), methods, self.component(0).recommended)
        levels = [(confidence_text(level), level) for level in sorted({*CONFIDENCES, own})]
        confidence = Choice(say("Confidence"), levels, own, slider=True)
        counts = [(whole(n), n) for n in self.counts]
        replicates = Choice(say("Replicates"), counts, self.counts[-1], slider=True)

        def recommend(_: Any) -> None:
            method.value = self.component(statistic.value).recommended

        statistic.observe(recommend, "value")
        controls, draws = (statistic, method, confidence, replicates), [self._draws, self._methods]
        draws += [self._settling, self._precision] if len(counts) > 1 else []
        return Tab(say("Distribution"), [View(draw, controls) for draw in draws], [controls])

    def _draws(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        estimate, found = part.interval(kind, confidence, replicates), part.first.get(replicates)
        shares = found.histogram(part.edges) if found else np.zeros(len(part.edges) - 1)
        level, needed = confidence_text(confidence), replicates_needed(confidence)
        notes = [_key(self.result, estimate, kind, level)]
        if not part.is_offered(kind, confidence, replicates):
            message = N_("So few replicates give no {confidence} interval. Use at least {needed}.")
            notes = [say(message, confidence=level, needed=needed)]
        elif part.is_short(kind, confidence, replicates, TAIL_DRAWS):
            notes.append(say("Under {needed} replicates, it changes with the seed.", needed=needed))
        bars = _histogram(part.name, part.edges, shares, estimate, *notes)
        title = say_n("The distribution of {n} draw", "The distribution of {n} draws", n=replicates)
        return replace(bars, title=title, height=_HEIGHT)

    def _methods(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        found = [part.interval(each, confidence, replicates) for each in self.kinds]
        bounds, names = np.array(found)[:, 1:], [say(INTERVAL_NAMES[each]) for each in self.kinds]
        x, y = part.axis("x", *bounds.ravel()), marks.category("method", None, names)
        least, most = x["scale"]["domain"]
        lower, upper = np.clip(bounds, least, most).T

        def text(estimate: Rounded) -> str:
            if estimate.lower < least or estimate.upper > most:
                return say("{estimate.span} (beyond the scale)", estimate=estimate)
            return say("no interval") if np.isnan(estimate.lower) else estimate.span

        colours = np.where(np.array(self.kinds) == kind, theme.ACCENT, theme.MUTED)
        spans = pd.DataFrame({"method": names, "x": lower, "end": upper, "colour": colours})
        middles = np.nan_to_num((lower + upper) / 2, nan=part.estimate)
        labels = rows(method=names, x=middles, t=list(map(text, found)))
        bar = {"type": "rule", "strokeWidth": 5, "strokeCap": "round"}
        colour = {"field": "colour", "type": "nominal", "scale": None}
        layers = [
            drawn("spans", bar, None, x=x, x2={"field": "end"}, y=y, color=colour),
            drawn("estimates", marks.dot(40), rows(method=names, x=part.estimate), x=x, y=y),
            drawn("labels", {"type": "text", "dy": -12}, labels, x=x, y=y, text={"field": "t"}),
        ]
        best = say(INTERVAL_NAMES[part.recommended])
        note = say("nbboot recommends the {method} method here.", method=best)
        title = say("Each method at {confidence}", confidence=confidence_text(confidence))
        return Figure(spans, title, layers, _HEIGHT + 26, caption=note)

    def _counts_axis(self) -> Spec:
        ends = self.counts[0], self.counts[-1]
        x = marks.number("x", say("Replicates (log scale)"), ends, "log")
        ticks = [n for n in self.counts if str(n).rstrip("0") in ("1", "3")]
        return x | {"axis": x["axis"] | {"format": ",", "values": ticks, "grid": False}}

    def _settling(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        bounds = np.array([part.interval(kind, confidence, n)[1:] for n in self.counts])
        x, y = self._counts_axis(), part.axis("y", *bounds[-1])
        lower, upper = np.clip(bounds, *y["scale"]["domain"]).T
        band = pd.DataFrame({"x": self.counts, "y": lower, "upper": upper})
        line = {"type": "line", "color": theme.ACCENT}
        layers = [
            drawn("band", line | marks.BAND, None, x=x, y=y, y2={"field": "upper"}),
            drawn("lower", line, None, x=x, y=y),
            drawn("upper", line, None, x=x, y=also(y, "upper")),
            drawn("cursor", marks.dashed(), rows(x=replicates), x=x),
        ]
        notes = [
            say("Once the edges run flat, more replicates change nothing."),
            say("Only more rows narrow the interval."),
        ]
        if (bounds[:, 0] < lower).any() or (bounds[:, 1] > upper).any():
            notes.append(say("Where an edge touches the frame, it is beyond the scale."))
        title = say("How the interval settles")
        return Figure(band, title, layers, _HEIGHT - 30, caption=paragraph(notes))

    def _precision(self, place: int, kind: str, confidence: float, replicates: int) -> Figure:
        part = self.component(place)
        counts, found = list(part.first), list(part.first.values())
        values = [*(each.se for each in found), *(each.bias for each in found)]
        colours = {say("Standard error"): theme.VARIANCE, say("Bias"): theme.BIAS}
        x, y = (
            self._counts_axis(),
            marks.number("y", part.name, marks.round_ends([0, *values], 0.05)),
        )
        series = np.repeat([*colours], len(counts))
        table = pd.DataFrame({"x": counts * 2, "y": values, "series": series})
        layers = [
            drawn("errors", {"type": "line"}, None, x=x, y=y, color=line_key(colours)),
            drawn("cursor", marks.dashed(), rows(x=replicates), x=x),
        ]
        note = say("Too few of these draws worked.")
        if here := part.first.get(replicates):
            message = N_(
                "From {draws} draws, the standard error is {se} and the bias {bias:rough}."
            )
            note = say(message, draws=replicates, se=here.se, bias=here.bias)
        title = say("How the standard error and the bias settle")
        return Figure(table, title, layers, _HEIGHT - 56, caption=note)


TOPIC = Topic(kinds=STATISTIC.kinds, charts=CHARTS, tabs=lambda result: [_Explorer(result).tab()])

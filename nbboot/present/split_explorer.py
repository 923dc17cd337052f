"""The cube along its three axes: complexity, replicates and points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Choice, Count, Tab, Toggle, View, fixed, picker, slide_to
from nbboot.charts.figure import Figure
from nbboot.charts.marks import (
    SHAPE,
    TIP,
    Rows,
    Spec,
    drawn,
    edge_shapes,
    evenly,
    line_key,
    on_screen,
    rows,
)
from nbboot.present import axes
from nbboot.present.fits import Strokes, drawable_inputs
from nbboot.present.pickers import ERROR_TAB, THRESHOLD_TAB, class_picker, threshold_slider
from nbboot.present.readings import as_good, has_headline
from nbboot.present.result import Result
from nbboot.present.split import (
    COLOURS,
    UNRESOLVED,
    bias_reference,
    is_separable,
    named_parts,
    unresolved,
)
from nbboot.present.split_charts import populations, split
from nbboot.present.topic import Topic
from nbboot.results.contents.split import CUBE
from nbboot.stats.units import mean_of_known
from nbboot.words.names import capital
from nbboot.words.numbers import count, figure, percent, sum_figures

MOST_DOTS = 120
MOST_STEPS = 50
MOST_CATEGORIES = 30


class CubeArrays:
    """Predictions always end in an axis of outputs: one, or one a class for three or more."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.prediction = self._outputs("prediction", "replicate", "complexity", "point")
        self.fitted = self._outputs("fitted", "complexity", "point")
        self.truth = self._outputs("truth", "point")
        self.curves = self._outputs("curves", "curve", "complexity", "input", "step")
        self.curve_truth = self._outputs("curve_truth", "input", "step")
        self.curve_x = result.ds["curve_x"].transpose("input", "step").values
        self.x = result.ds["x"].transpose("point", "input").values
        self.noise = result.ds["noise"].values
        self.extrapolated = result.ds["extrapolated"].values
        self.rows = result.ds["point_row"].values if "point_row" in result.ds else None
        self.replicates, self.levels, self.points, self.outputs = self.prediction.shape
        self.truth_name = "Truth" if result.simulated else "Pilot"

    def _outputs(self, name: str, *dimensions: str) -> np.ndarray:
        values = self.result.ds[name].transpose(*dimensions, ...).values
        return values if values.ndim > len(dimensions) else values[..., None]

    @cached_property
    def targets(self) -> np.ndarray | None:
        """(point, output), where the points are rows of the data."""
        if self.rows is None:
            return None
        y = self.result.ds["y"].sel(row=self.rows).values[:, None]
        return np.asarray(y if self.outputs == 1 else y == np.arange(self.outputs), dtype=float)

    @property
    def output_names(self) -> list[str]:
        labels = self.result.facts["labels"] or [self.result.target]
        return [str(label) for label in labels[-self.outputs :]]

    def output_title(self, output: int) -> str:
        title = self.result.outcome.prediction_title(self.result.target, output - self.outputs)
        return marks.label(title, 39)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """One scale for every level, so that a slider shows change. Wild refits leave it."""
        if np.isfinite(limits := self.result.outcome.prediction_limits).all():
            return limits
        reach = 1.5 * np.sqrt(np.nanmean(self.noise))
        low, high = self.truth.min(), self.truth.max()
        values = [low - reach, high + reach]
        if self.targets is not None:
            values += np.quantile(self.targets, [0.005, 0.995]).tolist()
        room = high - low + 2 * reach
        typical = self.fitted.mean(axis=(1, 2))  # a constant can lie far from the data
        values += typical[np.abs(typical - (low + high) / 2) <= 2 * room].tolist()
        # Refits up to the chosen level are shown whole, unless they stray far.
        tame = self.curves[:, : self.result.focus + 1]
        tame = tame[np.abs(tame - (low + high) / 2) <= 0.75 * room]
        values += [tame.min(), tame.max()] if tame.size else []
        return marks.round_ends(values, 0.04)

    def along(self, place: int) -> "InputAxis":
        return InputAxis(self, place)


@dataclass(frozen=True, eq=False)
class InputAxis:
    """One input, as the horizontal axis."""

    cube: CubeArrays
    place: int

    @property
    def name(self) -> str:
        return str(self.cube.result.facts["inputs"][self.place]["name"])

    @cached_property
    def categories(self) -> list[str] | None:
        """Their names, and a last one for the code of a category that the data lacks."""
        names = self.cube.result.facts["inputs"][self.place]["categories"]
        return None if names is None else marks.labels([*names, "(unseen)"])

    @cached_property
    def steps(self) -> np.ndarray:
        known = np.flatnonzero(np.isfinite(self.cube.curve_x[self.place]))
        return np.asarray(known[evenly(len(known), MOST_STEPS)])

    @property
    def grid(self) -> np.ndarray:
        return np.asarray(self.cube.curve_x[self.place, self.steps])

    @property
    def x(self) -> np.ndarray:
        return self.cube.x[:, self.place]

    @cached_property
    def known(self) -> np.ndarray:
        return np.asarray(self.x[~np.isnan(self.x)])

    @cached_property
    def order(self) -> np.ndarray:
        """The points from left to right, and then those whose cell is empty."""
        return np.argsort(self.x, kind="stable")

    @cached_property
    def dots(self) -> np.ndarray:
        """The points that are drawn: never more than a chart can use."""
        kept = self.order[: len(self.known)]
        if self.categories is not None:
            kept = kept[np.isin(self.x[kept], self._codes)]
        return np.asarray(kept[evenly(len(kept), MOST_DOTS)])

    @cached_property
    def _codes(self) -> np.ndarray:
        codes, counts = np.unique(self.known, return_counts=True)
        return np.union1d(self.grid, codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])

    @cached_property
    def encoding(self) -> Spec:
        if self.categories is not None:
            names = self.positions(self._codes).tolist()
            return marks.category("x", marks.label(self.name), names, across=True)
        values = np.concatenate([self.known, self.grid])
        low, high = (
            (values.min(), values.max()) if len(set(values)) > 1 else marks.round_ends(values)
        )
        margin = 0.015 * (high - low)
        return axes.along_input(self.cube.result, self.place, (low - margin, high + margin))

    def positions(self, x: np.ndarray) -> np.ndarray:
        if self.categories is not None:
            return np.array([self.categories[max(int(code), -1)] for code in x], dtype=object)
        unit = axes.input_unit(self.cube.result, self.place)
        return on_screen(x * unit, self.encoding["scale"]["domain"])

    def nearest(self, position: float | str) -> int:
        """The place in `order` of the point nearest to a position on the axis."""
        x = np.sort(self.known)
        if not len(x):
            return 0
        if isinstance(position, str):
            return int(np.argmax(self.positions(x) == position))
        return int(np.argmin(np.abs(x * axes.input_unit(self.cube.result, self.place) - position)))

    def phrase(self, point: int) -> str:
        """'dose = 2.5'."""
        value = self.x[point]
        if np.isnan(value):
            return f"{marks.label(self.name)} is empty"
        if self.categories is not None:
            text = self.positions(self.x[[point]])[0]
        elif self.cube.result.facts["inputs"][self.place]["date"]:
            text = str(np.datetime64(int(np.floor(value)), "D"))
        else:
            text = figure(value, np.ptp(self.known) / 100)
        return f"{marks.label(self.name)} = {text}"


FOLLOWED = "currentColor"  # the ink of either theme
BINS = 48

_LOG_DECADES = 4
_NEARLY = 1.03
_WILD = 10  # a variance of this many times the best level's whole loss


@dataclass(frozen=True)
class Pick:
    """Where the controls stand. `refits` counts the curves that are drawn."""

    level: int
    refits: int
    replicate: int | None = None
    point: int | None = None
    output: int = 0


def _mean_name(cube: CubeArrays) -> str:
    return f"Mean of {len(cube.curves)}"


def _colours(cube: CubeArrays, followed: bool) -> Spec:
    names = {"Refits": theme.VARIANCE, _mean_name(cube): theme.BIAS, cube.truth_name: theme.TRUTH}
    return marks.legend(names | {"Replicate": FOLLOWED}) if followed else line_key(names)


def refits(
    axis: InputAxis, pick: Pick, ends: tuple[float, float], show_rows: bool = True
) -> Figure:
    cube = axis.cube
    x, y = axis.encoding, marks.number("y", cube.output_title(pick.output), ends)
    colour = _colours(cube, pick.replicate is not None)
    strokes = Strokes(axis.positions(axis.grid).tolist(), x, y, colour)
    curves = cube.curves[:, pick.level, axis.place, :, pick.output][:, axis.steps]
    shown = curves[: pick.refits]
    truth = cube.curve_truth[axis.place, axis.steps, pick.output]
    mean = mean_of_known(curves, axis=0)  # of all that are kept, since that of a few looks biased
    table = pd.DataFrame(
        {"x": strokes.positions, "y": on_screen(mean, ends), "truth": on_screen(truth, ends)}
    )
    bias = {"type": "area", "color": theme.BIAS, "opacity": 0.2}
    layers = [
        *([] if axis.categories else [drawn("gap", bias, None, x=x, y=y, y2={"field": "truth"})]),
        *([_rows(axis, pick, x, y)] if show_rows else []),
        *strokes.around_the_truth(shown, cube.truth_name, truth),
        strokes.layer("mean", _mean_name(cube), mean[None], 2.5, strokeDash=[7, 3]),
    ]
    if pick.replicate is not None:
        own = curves[pick.replicate : pick.replicate + 1]
        dots = axis.dots[: 0 if own.size else None]
        values = cube.prediction[pick.replicate, pick.level, dots, pick.output]
        data = [row | {"series": "Replicate"} for row in _dots(axis, dots, values, ends)]
        layers += [
            strokes.layer("replicate", "Replicate", own, 1.2),
            drawn("others", marks.dot(14), data, x=x, y=y, color=colour, shape=SHAPE),
        ]
    if pick.point is not None:
        here = axis.x[[pick.point]]
        marked = rows(x=axis.positions(here[~np.isnan(here)]))
        layers.append(drawn("point", marks.dashed(opacity=0.7), marked, x=x))
    title = f"{count(len(shown), 'refit')} of {marks.label(cube.result.model_at(pick.level), 60)}"
    beyond = " Some run beyond the scale." if strokes.leave_the_scale(shown) else ""
    return Figure(table, title, layers, 370, caption=_fits_note(axis) + beyond)


def _dots(axis: InputAxis, points: np.ndarray, values: np.ndarray, ends: Sequence[float]) -> Rows:
    x = axis.positions(axis.x[points])
    return rows(x=x, y=on_screen(values, ends), shape=edge_shapes(values, ends))


def _rows(axis: InputAxis, pick: Pick, x: Spec, y: Spec) -> Spec:
    data, targets = [], axis.cube.targets
    if targets is not None:
        data = _dots(axis, axis.dots, targets[axis.dots, pick.output], y["scale"]["domain"])
    return drawn("rows", marks.dot(22, color=theme.MUTED, opacity=0.7), data, x=x, y=y, shape=SHAPE)


def _fits_note(axis: InputAxis) -> str:
    if not axis.steps.size:
        return "The result holds no curves along this input."
    held = " Other inputs are held at typical values." if axis.cube.x.shape[1] > 1 else ""
    return f"Their spread is variance; {bias_reference(axis.cube.result)}.{held}"


def loss_ends(parts: np.ndarray, log: bool) -> tuple[float, float]:
    """An axis for (level, part) values on which the best level can be told from its neighbours."""
    totals = parts.sum(axis=1)
    best = float(np.min(totals, where=totals > 0, initial=np.inf))
    if not np.isfinite(best):
        return (0.01 if log else 0.0), 1.0
    if log:
        least = np.min(parts, where=parts > 0, initial=best)
        most = np.max(totals, where=totals < 1e3 * best, initial=best)
        return max(least, most / 10**_LOG_DECADES) / 1.5, 1.5 * most
    top = marks.ceiling(totals, max(4 * best, min(1.05 * np.nan_to_num(totals[0]), 12 * best)))
    return 0.0, max(top, 3 * best) if (totals > top).any() else top


def dilemma(result: Result, level: int, ends: tuple[float, float]) -> Figure:
    """Each part against complexity, on a log scale if it starts above zero; or the page's bars."""
    if not result.ordered:
        return replace(split(result), caption=_sum_note(result, level))
    parts = named_parts(result, result.parts)
    values = np.column_stack([*parts.values(), result.parts.sum(axis=1)])
    colours = {name: COLOURS[name] for name in parts} | {"Total": theme.ACCENT}
    names = axes.level_names(result)
    title = result.outcome.loss_title
    lost = unresolved(result)
    extra = {UNRESOLVED: COLOURS[UNRESOLVED]} if lost.any() else {}
    x, colour = axes.complexity(result), marks.legend(colours | extra)
    y = marks.number("y", title, ends, "log" if ends[0] > 0 else "linear")
    if ends[0] > 0:
        decades = np.arange(np.ceil(np.log10(ends[0])), np.log10(ends[1]))
        y["axis"] |= {"values": (10**decades).tolist()} if len(decades) > 1 else {}
    where, series = np.repeat(names, len(colours)), np.tile(list(colours), len(names))
    series = np.where(np.repeat(lost, len(colours)) & (series == "Bias²"), UNRESOLVED, series)
    tips = [f"{s}, {w}: {v:.4g}" for s, w, v in zip(series, where, values.ravel(), strict=True)]
    shape = edge_shapes(values, ends).ravel()
    data = rows(level=where, series=series, y=np.clip(values, *ends).ravel(), tip=tips, shape=shape)
    here = data[level * len(colours) : (level + 1) * len(colours)]
    points = {"x": x, "y": y, "color": colour, "tooltip": TIP}
    points["shape"] = SHAPE
    layers = [
        drawn("cursor", {"type": "bar", "opacity": 0.1}, rows(level=names[level]), x=x),
        drawn("curves", {"type": "line", "strokeWidth": 2.2}, None, x=x, y=y, color=colour),
        drawn("parts", marks.dot(26), None, **points),
        drawn("here", marks.dot(110), here, **points),
    ]
    caption = _sum_note(result, level)
    return Figure(pd.DataFrame(data), "Bias, variance and noise", layers, 170, caption=caption)


def _standing(result: Result, level: int) -> str:
    """How a level compares with the one in focus, in words that never go against the verdict."""
    totals, focus = result.parts.sum(axis=1), result.focus
    is_chosen, best = "chosen" in result.ds, marks.label(result.level_phrase(), 40)
    if level == focus:
        return "This is the chosen level." if is_chosen else "The least error."
    if is_chosen and as_good(result)[level]:
        return f"On held-out rows it does about as well as {best}."
    if totals[level] <= _NEARLY * totals[focus]:
        return f"Held-out rows favour {best}." if is_chosen else "Nearly the least error."
    more_bias, more_variance, _ = result.parts[level] - result.parts[focus]
    fault = "bias" if more_bias > more_variance else "variance"
    if unresolved(result)[level] and result.parts[level, 1] > _WILD * totals[focus]:
        return "Its wild refits hide the size of its bias²."
    if not is_separable(result) and fault == "bias":
        fault = "error"
    if result.ordered and (fault == "variance") == (level > focus):
        return f"Too {'simple' if level < focus else 'complex'}: more {fault} than at {best}."
    return f"More {fault} than {best}."


def _sum_note(result: Result, level: int) -> str:
    if np.isnan(result.parts[level].sum()):
        return "Every refit failed at this level."
    parts = named_parts(result, result.parts[level])
    *terms, total = sum_figures([float(value) for value in parts.values()])
    if unresolved(result)[level]:
        terms[0] = "unresolved"
    added = " + ".join(f"{name.lower()} {term}" for name, term in zip(parts, terms, strict=True))
    note = f"{capital(added)} = {total}."
    return f"{note} {_standing(result, level)}" if result.has_choice else note


def spread_ends(cube: CubeArrays, point: int, output: int) -> tuple[float, float]:
    """The range that the levels' refits span at a point, within that of the fits."""
    first = cube.prediction[:100, :, point, output]
    values = np.clip(np.append(first, cube.truth[point, output]), *cube.ends)
    low, high = marks.round_ends(values, 0.03)
    least, most = cube.result.outcome.prediction_limits
    return max(low, least), min(high, most)


def spread(axis: InputAxis, pick: Pick) -> Figure:
    cube, point = axis.cube, pick.point or 0
    every = cube.prediction[:, pick.level, point, pick.output]
    known, truth = every[np.isfinite(every)], cube.truth[point, pick.output]
    ends = spread_ends(cube, point, pick.output)
    counts, edges = np.histogram(known, BINS, ends)
    x = marks.number("x", cube.output_title(pick.output), ends)
    x["axis"]["grid"] = False
    y = marks.number("y", "Refits", (0, 1.05))
    y["axis"] |= {"labels": False, "ticks": False, "grid": False}
    bars = pd.DataFrame(
        {"x": edges[:-1], "end": edges[1:], "y": (counts / max(counts.max(), 1)).round(3)}
    )
    box = {"x": x, "x2": {"field": "end"}, "y": y, "y2": {"datum": 0}}

    def rule(name: str, colour: str, value: float, **style: object) -> Spec:
        data = rows(x=value) if ends[0] <= value <= ends[1] else []
        mark = {"type": "rule", "strokeWidth": 2.5, "color": colour} | style
        return drawn(name, mark, data, x=x)

    layers = [
        drawn("bars", {"type": "rect", "opacity": 0.7, "color": theme.VARIANCE}, None, **box),
        rule("one", FOLLOWED, every[pick.replicate or 0], strokeWidth=1.2),
        rule("target", theme.TRUTH, truth, strokeWidth=3),
        rule("centre", theme.BIAS, known.mean() if len(known) else np.nan, strokeDash=[7, 3]),
    ]
    which = f"point {point}" if cube.rows is None else f"row {cube.rows[point]}"
    title = f"All {count(cube.replicates, 'refit')} at {which}, where {axis.phrase(point)}"
    note = _spread_note(
        known, truth if is_separable(cube.result) else None, cube.replicates, int(counts.sum())
    )
    outside = " This point lies outside the data." if cube.extrapolated[point] else ""
    return Figure(bars, title, layers, 70, caption=note + outside)


def _spread_note(known: np.ndarray, truth: float | None, replicates: int, inside: int) -> str:
    if not len(known):
        return "Every refit failed at this level."
    bias = "" if truth is None else f"the bias is {figure(known.mean() - truth, digits=2)} and "
    note = f"Here {bias}the standard deviation is {figure(known.std(), digits=2)}."
    if inside < len(known):
        note += f" Beyond the scale: {percent(1 - inside / len(known))} of the refits."
    if len(known) < replicates:
        note += f" {count(replicates - len(known), 'refit')} failed."
    return note


MOST_CASES = 120
_STEADINESS = {"Steady": theme.VARIANCE, "Either way": theme.WARNING}
_RATES = {
    "Sensitivity": theme.ACCENT,
    "Specificity": theme.TRUTH,
    "Changed": theme.WARNING,
}


@dataclass(frozen=True, eq=False)
class _Decisions:
    """For one class: `rates` is (rate, threshold); `cases` is (fit, lower, upper) by case."""

    rates: np.ndarray
    cases: np.ndarray


def _decide(cube: CubeArrays, output: int, thresholds: np.ndarray) -> _Decisions:
    """The refits are scored against the pilot: on their own labels they would look too good."""
    level = cube.result.focus
    refits = cube.prediction[:, level, :, output]
    refits = np.sort(refits[np.isfinite(refits[:, 0])], axis=0)
    fitted, truth = cube.fitted[level, :, output], cube.truth[:, output]
    if not len(refits):
        return _Decisions(np.full((3, len(thresholds)), np.nan), np.empty((3, 0)))
    below = [np.searchsorted(column, thresholds, side="right") for column in refits.T]
    flagged = 1 - np.array(below) / len(refits)
    changed = np.where(fitted[:, None] > thresholds, 1 - flagged, flagged).mean(axis=0)
    with np.errstate(invalid="ignore"):
        found = truth @ flagged / truth.sum()
        cleared = (1 - truth) @ (1 - flagged) / (1 - truth).sum()
    shown = np.argsort(fitted)[evenly(len(fitted), MOST_CASES)]
    cases = np.vstack([fitted[shown], np.quantile(refits[:, shown], [0.05, 0.95], axis=0)])
    return _Decisions(np.array([found, cleared, changed]), cases)


class Thresholds:
    def __init__(self, cube: CubeArrays, output: Choice) -> None:
        """`output` is the control that picks a class, which the tabs share."""
        self.cube, self.result, self.output = cube, cube.result, output
        self.threshold = self.result.once(threshold_slider)
        self.thresholds = np.array([value for _, value in self.threshold.options])
        self.decisions = cache(lambda output: _decide(cube, output, self.thresholds))

    def tab(self) -> Tab:
        controls = (self.threshold, self.output)
        views = [View(self._cases, controls)]
        if "sensitivity_curve" not in self.result.ds:  # without held-out rows, the pilot must do
            views.append(View(self._rates, controls))
        return Tab(THRESHOLD_TAB, views, [controls], place=2)

    def _at(self, threshold: float, output: int) -> np.ndarray:
        return self.decisions(output).rates[:, np.searchsorted(self.thresholds, threshold)]

    def _cases(self, threshold: float, output: int) -> Figure:
        fit, lower, upper = self.decisions(output).cases
        steady, unsure = _STEADINESS
        series = np.where((lower <= threshold) & (upper > threshold), unsure, steady)
        place = (np.arange(len(fit)) + 0.5) / max(len(fit), 1)
        spans = pd.DataFrame(
            {"x": place.round(4), "y": lower.round(4), "upper": upper.round(4), "series": series}
        )
        x = marks.share("x", "Cases, from least to most likely")
        y = marks.share("y", self.cube.output_title(output))
        x["axis"]["grid"] = False
        span = {"x": x, "y": y, "y2": {"field": "upper"}, "color": line_key(_STEADINESS)}
        layers = [
            drawn("spans", {"type": "rule", "strokeWidth": 2}, None, **span),
            drawn("fits", marks.dot(7), rows(x=place.round(4), y=fit.round(4)), x=x, y=y),
            drawn("threshold", marks.dashed(), rows(y=threshold), y=y),
        ]
        note = (
            "Each bar holds 90% of a case's refits. On another sample, "
            f"{percent(self._at(threshold, output)[2])} of the decisions would change."
        )
        title = f"How steady is {marks.label(self.result.model_phrase, 50)}?"
        return Figure(spans, title, layers, 240, caption=note)

    def _rates(self, threshold: float, output: int) -> Figure:
        rates, here = self.decisions(output).rates, self._at(threshold, output)
        x, y = marks.share("x", "Threshold"), marks.share("y", "Share")
        series = np.repeat(list(_RATES), len(self.thresholds))
        curves = pd.DataFrame(
            {"x": np.tile(self.thresholds, 3), "y": rates.ravel().round(4), "series": series}
        )
        encoding = {"x": x, "y": y, "color": marks.legend(_RATES)}
        layers = [
            drawn("rates", {"type": "line", "strokeWidth": 2.2}, None, **encoding),
            drawn("cursor", marks.dashed(), rows(x=threshold), x=x),
            drawn("here", marks.dot(90), rows(x=threshold, y=here, series=[*_RATES]), **encoding),
        ]
        note = (
            f"By the pilot's probabilities, a refit finds {percent(here[0])} of the "
            f"'{marks.label(self.cube.output_names[output])}' cases and clears "
            f"{percent(here[1])} of the others."
        )
        return Figure(curves, "What the threshold trades", layers, 240, caption=note)


REFITS = 12


class _Slices:
    def __init__(self, cube: CubeArrays) -> None:
        self.cube, result = cube, cube.result
        self.along = cache(cube.along)
        self.level = axes.level_slider(result)
        most = len(cube.curves)
        self.refits = Count("Refits", min(REFITS, most), (1, most), "How many refits are drawn")
        self.replicate = Count(
            "Replicate", 0, (0, cube.replicates - 1), "The one refit that is drawn in ink"
        )
        tooltip = "The point whose predictions are shown; or click on the refits"
        self.point = Count("Point", cube.points // 3, (0, cube.points - 1), tooltip, readout=False)
        first = [*drawable_inputs(result), 0][0]
        self.input = picker("Along", [about["name"] for about in result.facts["inputs"]], first)
        self.output = result.once(class_picker)
        self.logarithmic = Toggle("Log scale", False)
        self.input.observe(self._keep_point, "value")

    def tab(self) -> Tab:
        shared = (self.level, self.replicate, self.point, self.input, self.output)
        ordered = self.cube.result.ordered
        pick_level = slide_to(self.level, lambda: axes.level_names(self.cube.result))
        views = [
            View(self._fits, (*shared, self.refits), self._pick_point),
            View(self._dilemma, (self.level, self.logarithmic), pick_level if ordered else None),
            View(self._spread, shared),
        ]
        upper = [self.level, self.input, self.output, *([self.logarithmic] if ordered else [])]
        lower = [self.refits, self.replicate, self.point]
        return Tab("Bias and variance", views, [upper, lower], place=1, first_is_tall=True)

    def _pick(self) -> Pick:
        point = int(self.along(self.input.value).order[self.point.value])
        return Pick(
            self.level.value, self.refits.value, self.replicate.value, point, self.output.value
        )

    def _fits(self, *_: int) -> Figure:
        return refits(self.along(self.input.value), self._pick(), self.cube.ends)

    def _spread(self, *_: int) -> Figure:
        return spread(self.along(self.input.value), self._pick())

    def _dilemma(self, level: int, log: bool) -> Figure:
        result = self.cube.result
        return dilemma(result, level, loss_ends(result.parts, log))

    def _keep_point(self, change: Any) -> None:
        """The slider runs along the axis, so on another input the same point has another place."""
        point = self.along(change.old).order[self.point.value]
        self.point.value = int(np.argmax(self.along(change.new).order == point))

    def _pick_point(self, position: float | str) -> None:
        self.point.value = self.along(self.input.value).nearest(position)


def tabs(result: Result) -> Iterator[Tab]:
    slices = _Slices(CubeArrays(result))
    yield slices.tab()
    if "zero_one" in result.ds:
        yield Thresholds(slices.cube, slices.output).tab()
    if "split" in result and has_headline(result):
        yield Tab(ERROR_TAB, [fixed(populations(result))])


TOPIC = Topic(kinds=CUBE.kinds, tabs=tabs)

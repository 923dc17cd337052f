"""The explorer's tab on the cube, along its three axes: complexity, replicates and points."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Control, Tab, View, fixed, picker, slide_to
from nbboot.charts.figure import Figure
from nbboot.charts.marks import Spec, drawn, evenly, on_screen, rows
from nbboot.present import axes
from nbboot.present.drivers import input_text
from nbboot.present.fits import (
    ROW_MARK,
    InputAxis,
    Lines,
    fan_caption,
    point_dots,
    ranked_inputs,
    scatter,
)
from nbboot.present.pickers import ERROR_TAB, class_picker
from nbboot.present.readings import as_good, has_headline
from nbboot.present.result import Result
from nbboot.present.split import CRITICAL_VALUE, is_separable, unresolved
from nbboot.present.split_charts import addition, curves, loss_ends, populations, split
from nbboot.present.topic import Topic
from nbboot.results.contents.split import CUBE
from nbboot.stats.units import mean_of_known
from nbboot.words.language import N_
from nbboot.words.messages import paragraph, say, say_n

MOST_DOTS, MOST_STEPS, MOST_CATEGORIES = 120, 50, 30
REFITS, BINS = 12, 48
BIAS_BARS = N_("Bias² counts only the orange bars, which are the bias at each point.")
_NEARLY = 1.03
_WILD = 10  # a variance of this many times the best level's whole loss


class Pick(NamedTuple):
    """Where the controls stand. `refits` counts the curves that are drawn."""

    level: int
    refits: int
    replicate: int | None = None
    point: int | None = None
    output: int = 0


class Cube:
    """A result's arrays, which a slider indexes quickly. Predictions end in an axis of outputs."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.prediction = self._outputs("prediction", "replicate", "complexity", "point")
        self.truth = self._outputs("truth", "point")
        self.curves = self._outputs("curves", "curve", "complexity", "input", "step")
        self.curve_truth = self._outputs("curve_truth", "input", "step")
        self.x = result.ds["x"].transpose("point", "input").values
        self.targets = point_dots(result) if "point_row" in result.ds else None
        self.along = cache(partial(PointAxis, self))
        self.part_curves = cache(partial(curves, result))

    def _outputs(self, name: str, *dimensions: str) -> np.ndarray:
        values = self.result.ds[name].transpose(*dimensions, ...).values
        return values if values.ndim > len(dimensions) else values[..., None]

    @cached_property
    def ends(self) -> tuple[float, float]:
        """One scale for every level, so that a slider shows change. Wild refits leave it."""
        if np.isfinite(limits := self.result.outcome.prediction_limits).all():
            return limits
        margin = 1.5 * scatter(self.result)
        low, high = self.truth.min() - margin, self.truth.max() + margin
        values = [low, high]
        if self.targets is not None:
            values += np.nanquantile(self.targets, [0.005, 0.995]).tolist()
        # A constant can lie far from the data. Refits up to the choice show, unless they stray.
        typical = self.result.ds["fitted"].mean("point").values
        for lines, room in ((typical, 2), (self.curves[:, : self.result.focus + 1], 0.75)):
            near = lines[np.abs(lines - (low + high) / 2) <= room * (high - low)]
            values += [near.min(), near.max()] if near.size else []
        low, high = np.clip(marks.round_ends(values, 0.04), *limits).tolist()
        return low, high


class PointAxis(InputAxis):
    """An input with the cube's points on it.

    `order` has the points from left to right, and then those whose cell is empty. `shown` has
    those that are drawn, which are never more than a chart can use.
    """

    def __init__(self, cube: Cube, place: int) -> None:
        self.cube, self.values = cube, cube.x[:, place]
        grid = cube.result.ds["curve_x"].isel(input=place).values
        steps = np.flatnonzero(np.isfinite(grid))
        self.steps = steps[evenly(len(steps), MOST_STEPS)]
        self.grid, self.order = grid[self.steps], np.argsort(self.values, kind="stable")
        self.known = covered = np.sort(self.values[~np.isnan(self.values)])
        if cube.result.facts["inputs"][place]["categories"] is not None:
            covered = pd.Series(covered).value_counts().index[:MOST_CATEGORIES]
        covered = np.union1d(covered, self.grid)
        shown = self.order[np.isin(self.values[self.order], covered)]
        self.shown = shown[evenly(len(shown), MOST_DOTS)]
        super().__init__(cube.result, place, covered)

    def nearest(self, position: float | str) -> int:
        """The place in `order` of the point nearest to a position on the axis."""
        if not len(self.known):
            return 0
        if isinstance(position, str):
            return int(np.argmax(self.positions(self.known) == position))
        return int(np.argmin(np.abs(self.known * self.unit - position)))

    def value_at(self, point: int) -> str:
        value = self.values[point]
        if np.isnan(value):
            return say("empty")
        if not self.is_numeric:
            return str(self.positions(value))
        return (
            axes.day(value) if self.about["date"] else input_text(value, np.ptp(self.known) / 100)
        )


def _biases(axis: PointAxis, pick: Pick, truth: np.ndarray, y: Spec) -> pd.DataFrame:
    """Each point's bias, as a bar from the truth, unless Monte Carlo error can explain it.

    The figure for bias² is the mean over these points. Between them, and from the few refits whose
    curves are kept, the gap can be far larger.
    """
    cube, ends, x = axis.cube, y["scale"]["domain"], axis.values[axis.shown]
    refits = cube.prediction[:, pick.level, axis.shown, pick.output]
    mean = mean_of_known(refits, axis=0)
    bias = mean - cube.truth[axis.shown, pick.output]
    error = np.sqrt(mean_of_known((refits - mean) ** 2, axis=0) / len(refits))
    start = np.interp(x, axis.grid, truth)
    end = start + np.where(np.abs(bias) > CRITICAL_VALUE * error, bias, 0)
    columns = {"x": axis.positions(x), "y": on_screen(start, ends), "end": on_screen(end, ends)}
    return pd.DataFrame(columns)


def refits(axis: PointAxis, pick: Pick, ends: tuple[float, float], dots: bool = True) -> Figure:
    cube, result = axis.cube, axis.result
    y = marks.number("y", axes.prediction_title(result, pick.output), ends)
    kept = cube.curves[:, pick.level, axis.place, :, pick.output][:, axis.steps]
    truth = cube.curve_truth[axis.place, axis.steps, pick.output]
    mean = mean_of_known(kept, axis=0)  # of all that are kept, since that of a few looks biased
    lines = Lines(axis.grid, np.vstack([truth, mean, kept[: pick.refits]]))
    table, layers, notes = pd.DataFrame(), [], [fan_caption(result, lines, y)]
    if axis.is_numeric and axis.steps.size and is_separable(result):
        table = _biases(axis, pick, truth, y)
        bar = {"type": "rule", "color": theme.BIAS, "opacity": 0.55, "strokeWidth": 4}
        layers.append(drawn("gap", bar, None, x=axis.x, y=y, y2={"field": "end"}))
        notes.append(say(BIAS_BARS))
    if dots and cube.targets is not None:
        known = axis.shown[~np.isnan(cube.targets[axis.shown, 0])]
        targets = cube.targets[known, pick.output]
        layers.append(axis.dots("rows", ROW_MARK, axis.values[known], targets, y))
    followed = None if pick.replicate is None else kept[pick.replicate : pick.replicate + 1]
    layers += axis.fan(lines, y, {say("Mean of {n}", n=len(kept)): theme.BIAS}, followed)
    if followed is not None:  # past the kept curves, a replicate is known only at the points
        points = axis.shown[: 0 if followed.size else None]
        values = cube.prediction[pick.replicate, pick.level, points, pick.output]
        layers.append(axis.dots("others", marks.dot(14), axis.values[points], values, y))
    if pick.point is not None:
        here = axis.values[[pick.point]]
        marked = rows(x=axis.positions(here[~np.isnan(here)]))
        layers.append(drawn("point", marks.dashed(opacity=0.7), marked, x=axis.x))
    count, model = len(lines.values) - 2, marks.label(result.model_at(pick.level), 60)
    title = say_n("{n} refit of {model}", "{n} refits of {model}", n=count, model=model)
    missing = "" if axis.steps.size else say("The result holds no curves along this input.")
    return Figure(table, title, layers, 370, caption=missing or paragraph(notes))


def parts(cube: Cube, level: int, ends: tuple[float, float]) -> Figure:
    """Each part against complexity, with one level marked; without an order, the page's bars."""
    result = cube.result
    standing = say(_standing(result, level), best=marks.label(result.level_phrase(), 40))
    caption = paragraph([addition(result, level), standing if result.has_choice else ""])
    if not result.ordered:
        return replace(result.once(split), caption=caption)
    chart, name = cube.part_curves(ends), axes.level_names(result)[level]
    encoding = chart.layers[-1]["encoding"]
    here = [row for row in chart.rows if row["level"] == name]
    return chart.under(
        drawn("cursor", {"type": "bar", "opacity": 0.1}, rows(level=name), x=encoding["x"]),
        drawn("here", marks.dot(110), here, **encoding),
        caption=caption,
    )


def _standing(result: Result, level: int) -> str:
    """How a level compares with the one in focus, in words that never go against the verdict."""
    totals, focus, is_chosen = result.parts.sum(axis=1), result.focus, "chosen" in result.ds
    if level == focus:
        return N_("This is the chosen level.") if is_chosen else N_("The least error.")
    if is_chosen and result.once(as_good)[level]:
        return N_("On held-out rows it does about as well as {best}.")
    if not totals[level] > _NEARLY * totals[focus] and is_chosen:
        return N_("Held-out rows favour {best}.")
    if result.once(unresolved)[level] and result.parts[level, 1] > _WILD * totals[focus]:
        return N_("Its wild refits hide the size of its bias².")
    more_bias, more_variance, _ = result.parts[level] - result.parts[focus]
    if result.ordered and totals[level] > _NEARLY * totals[focus]:
        if level > focus and more_variance >= more_bias:
            return N_("Too complex: more variance than at {best}.")
        if level < focus and more_bias > more_variance and is_separable(result):
            return N_("Too simple: more bias than at {best}.")
    return N_("The error is less with {best}.")


def spread(axis: PointAxis, pick: Pick) -> Figure:
    """All the refits' predictions at one point, on a scale that serves every level."""
    cube, result, point = axis.cube, axis.result, pick.point or 0
    every = cube.prediction[:, pick.level, point, pick.output]
    known, truth = every[np.isfinite(every)], cube.truth[point, pick.output]
    spanned = np.append(cube.prediction[:100, :, point, pick.output], truth).clip(*cube.ends)
    ends = np.clip(marks.round_ends(spanned, 0.03), *result.outcome.prediction_limits).tolist()
    counts, edges = np.histogram(known, BINS, ends)
    x = marks.number("x", axes.prediction_title(result, pick.output), ends)
    y = marks.number("y", say("Refits"), (0, 1.05))
    x["axis"]["grid"] = False
    y["axis"] |= {"labels": False, "ticks": False, "grid": False}
    bars = pd.DataFrame(
        {"x": edges[:-1], "end": edges[1:], "y": (counts / max(counts.max(), 1)).round(3)}
    )
    box = {"x": x, "x2": {"field": "end"}, "y": y, "y2": {"datum": 0}}

    def rule(name: str, value: float, **style: object) -> Spec:
        data = rows(x=value) if ends[0] <= value <= ends[1] else []
        return drawn(name, {"type": "rule", "strokeWidth": 2.5} | style, data, x=x)

    mean, deviation = (known.mean(), known.std()) if len(known) else (np.nan, np.nan)
    layers = [
        drawn("bars", {"type": "rect", "opacity": 0.7, "color": theme.VARIANCE}, None, **box),
        rule("one", every[pick.replicate or 0], strokeWidth=1.2),
        rule("target", truth, color=theme.TRUTH, strokeWidth=3),
        rule("centre", mean, color=theme.BIAS, strokeDash=[7, 3]),
    ]
    where = {"name": marks.label(axis.about["name"]), "value": axis.value_at(point)}
    if "point_row" in result.ds:
        row = int(result.ds["point_row"].values[point])
        title = say("All refits at row {row}, where {name} is {value}", row=row, **where)
    else:
        title = say("All refits at point {point}, where {name} is {value}", point=point, **where)
    notes = [say("Their standard deviation is {deviation:rough}.", deviation=deviation)]
    if is_separable(result):
        notes.append(say("Their bias is {bias:rough}.", bias=mean - truth))
    if beyond := len(known) - counts.sum():
        notes.append(say("Beyond the scale: {share:percent} of them.", share=beyond / len(known)))
    if failed := len(every) - len(known):
        notes.append(say_n("{n} refit failed.", "{n} refits failed.", n=failed))
    if result.ds["extrapolated"].values[point]:
        notes.append(say("This point lies outside the data."))
    return Figure(bars, title, layers, 70, caption=paragraph(notes))


def _cube_tab(result: Result) -> Tab:
    cube, level, output = Cube(result), axes.level_slider(result), result.once(class_picker)
    kept, replicates, points = len(cube.curves), len(cube.prediction), len(cube.x)
    tip = say("How many refits are drawn")
    count = Control("count", say("Refits"), min(REFITS, kept), tooltip=tip, min=1, max=kept)
    tip = say("The one refit that is drawn in ink")
    replicate = Control("count", say("Replicate"), 0, tooltip=tip, max=replicates - 1)
    tip = say("The point whose predictions are shown; or click on the refits")
    point = Control("count", say("Point"), points // 3, tooltip=tip, max=points - 1, readout=False)
    names = [about["name"] for about in result.facts["inputs"]]
    along = picker(say("Along"), names, [*ranked_inputs(result), 0][0])
    log = Control("toggle", say("Log scale"), False, indent=False)

    def picked() -> tuple[PointAxis, Pick]:
        axis = cube.along(along.value)
        place = int(axis.order[point.value])
        return axis, Pick(level.value, count.value, replicate.value, place, output.value)

    def keep_point(change: Any) -> None:
        """The slider runs along the axis, so on another input the same point has another place."""
        same = cube.along(change.new).order == cube.along(change.old).order[point.value]
        point.value = int(np.argmax(same))

    def pick_point(position: float | str) -> None:
        point.value = cube.along(along.value).nearest(position)

    along.observe(keep_point, "value")
    shared = (level, replicate, point, along, output)
    views = [
        View(lambda *_: refits(*picked(), cube.ends), (*shared, count), pick_point),
        View(
            lambda level, log: parts(cube, level, loss_ends(result.parts, result.focus, log)),
            (level, log),
            slide_to(level, lambda: axes.level_names(result)) if result.ordered else None,
        ),
        View(lambda *_: spread(*picked()), shared),
    ]
    controls = [[level, along, output, *[log] * result.ordered], [count, replicate, point]]
    return Tab(N_("Bias and variance"), views, controls, place=1, first_is_tall=True)


def tabs(result: Result) -> Iterator[Tab]:
    yield _cube_tab(result)
    if "split" in result and has_headline(result):
        yield Tab(ERROR_TAB, [fixed(populations(result))])


TOPIC = Topic(kinds=CUBE.kinds, question="split", tabs=tabs)

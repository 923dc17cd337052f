"""Three views of the cube: the refits, the parts of the error, and the spread at one point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import (
    SHAPE,
    TIP,
    Rows,
    Spec,
    drawn,
    edge_shapes,
    line_key,
    on_screen,
    rows,
)
from nbboot.results.numbers import count, figure, percent, sum_figures
from nbboot.results.wording import capital
from nbboot.stats.units import mean_of_known
from nbboot.topics import axes
from nbboot.topics.complexity.standing import as_good
from nbboot.topics.reading import Result
from nbboot.topics.split.arrays import CubeArrays, InputAxis
from nbboot.topics.split.figures import split
from nbboot.topics.split.fits import Strokes
from nbboot.topics.split.parts import COLOURS, UNRESOLVED, bias_reference, is_separable, named_parts
from nbboot.topics.split.resolution import unresolved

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

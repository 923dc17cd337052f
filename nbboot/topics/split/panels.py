"""Three views of the cube: the refits, the parts of the error, and the spread at one point."""

from dataclasses import dataclass

import numpy as np

from nbboot.charts import marks, theme
from nbboot.charts.figure import Spec
from nbboot.charts.marks import TIP
from nbboot.charts.panel import UNROLL, Panel, drawn, line_key, on_screen, plain, rows
from nbboot.results.numbers import count, figure, percent
from nbboot.stats.units import mean_of_known
from nbboot.topics import axes
from nbboot.topics.reading import Result
from nbboot.topics.split.arrays import CubeArrays, InputAxis

FOLLOWED = "currentColor"  # the ink of either theme
BINS = 48
_PARTS = {theme.PART_LABELS[part]: colour for part, colour in theme.PART_COLOURS.items()}
_PARTS["Total"] = theme.ACCENT
_LOG_DECADES = 4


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


def refits(axis: InputAxis, pick: Pick, ends: tuple[float, float], show_rows: bool = True) -> Panel:
    cube = axis.cube
    x, y = axis.encoding, marks.number("y", cube.output_title(pick.output), ends)
    colour = _colours(cube, pick.replicate is not None)
    curves = cube.curves[:, pick.level, axis.place, :, pick.output][:, axis.steps]
    shown = curves[: pick.refits]
    grid = axis.positions(axis.grid).tolist()
    # Between categories there is nothing to draw, so each gets a dash.
    stroke: Spec = {"type": "line", "clip": True}
    if axis.categories is not None:
        stroke = {"type": "tick", "orient": "horizontal", "clip": True, "width": {"band": 0.6}}

    def lines(name: str, series: str, values: np.ndarray, width: float, **style: object) -> Spec:
        each = plain(on_screen(values, ends))
        data = [{"series": series, "line": k, "x": grid, "y": line} for k, line in enumerate(each)]
        thickness = "strokeWidth" if axis.categories is None else "thickness"
        mark = stroke | {thickness: width, "opacity": 1} | style
        encoding = {"x": x, "y": y, "color": colour}
        layer = drawn(name, mark, data, detail={"field": "line", "type": "nominal"}, **encoding)
        return layer | {"transform": UNROLL}

    truth = cube.curve_truth[axis.place, axis.steps, pick.output]
    mean = mean_of_known(curves, axis=0)  # of all that are kept, since that of a few looks biased
    layers = [
        *([] if axis.categories else [_gap(axis, on_screen(np.array([mean, truth]), ends), y)]),
        *([_rows(axis, pick, x, y)] if show_rows else []),
        lines("refits", "Refits", shown, 1, opacity=0.55),
        lines("truth", cube.truth_name, truth[None], 3),
        lines("mean", _mean_name(cube), mean[None], 2.5, strokeDash=[7, 3]),
    ]
    if pick.replicate is not None:
        own = curves[pick.replicate : pick.replicate + 1]
        dots = axis.dots[: 0 if own.size else None]
        values = on_screen(cube.prediction[pick.replicate, pick.level, dots, pick.output], ends)
        data = rows(x=axis.positions(axis.x[dots]), y=values, series="Replicate")
        layers += [
            lines("replicate", "Replicate", own, 1.2),
            drawn("others", marks.dot(14, clip=True), data, x=x, y=y, color=colour),
        ]
    if pick.point is not None:
        here = rows(x=axis.positions(axis.x[[pick.point]]))
        layers.append(drawn("point", marks.dashed(opacity=0.7), here, x=x))
    title = f"{count(len(shown), 'refit')} of {marks.label(cube.result.model_at(pick.level), 60)}"
    return Panel(title, _fits_note(axis), layers, height=370)


def _gap(axis: InputAxis, edges: np.ndarray, y: Spec) -> Spec:
    """Bias, as the area between the refits' mean and the truth."""
    data = rows(x=axis.positions(axis.grid), y=edges[0], truth=edges[1])
    area = {"type": "area", "color": theme.BIAS, "opacity": 0.2, "clip": True}
    return drawn("gap", area, data, x=axis.encoding, y=y, y2={"field": "truth"})


def _rows(axis: InputAxis, pick: Pick, x: Spec, y: Spec) -> Spec:
    data, targets = [], axis.cube.targets
    if targets is not None:
        values = on_screen(targets[axis.dots, pick.output], y["scale"]["domain"])
        data = rows(x=axis.positions(axis.x[axis.dots]), y=values)
    can_stray = not np.isfinite(axis.cube.result.outcome.prediction_limits).all()
    dot = marks.dot(22, color=theme.MUTED, opacity=0.7, clip=can_stray)
    return drawn("rows", dot, data, x=x, y=y)


def _fits_note(axis: InputAxis) -> str:
    if not axis.steps.size:
        return "The result holds no curves along this input."
    truth = "truth" if axis.cube.result.simulated else "pilot, which stands in for the truth,"
    held = " Other inputs are held at typical values." if axis.cube.x.shape[1] > 1 else ""
    return f"Their spread is variance. The gap from their mean to the {truth} is bias.{held}"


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


def dilemma(result: Result, level: int, ends: tuple[float, float]) -> Panel:
    """Each part against complexity; the scale is logarithmic if it starts above zero."""
    values = np.column_stack([result.parts, result.parts.sum(axis=1)])
    names = axes.level_names(result)
    title = result.outcome.loss_title
    x, colour = axes.complexity(result), marks.legend(_PARTS)
    y = marks.number("y", title, ends, "log" if ends[0] > 0 else "linear")
    if ends[0] > 0:
        decades = np.arange(np.ceil(np.log10(ends[0])), np.log10(ends[1]))
        y["axis"] |= {"values": (10**decades).tolist()} if len(decades) > 1 else {}
    where, series = np.repeat(names, len(_PARTS)), np.tile(list(_PARTS), len(names))
    tips = [f"{s}, {w}: {v:.4g}" for s, w, v in zip(series, where, values.ravel(), strict=True)]
    shape = np.where(values > ends[1], "triangle-up", "circle").ravel()
    data = rows(level=where, series=series, y=np.clip(values, *ends).ravel(), tip=tips, shape=shape)
    here = data[level * len(_PARTS) : (level + 1) * len(_PARTS)]
    points = {"x": x, "y": y, "color": colour, "tooltip": TIP}
    points["shape"] = {"field": "shape", "type": "nominal", "scale": None}
    layers = [
        drawn("cursor", {"type": "bar", "opacity": 0.1}, rows(level=names[level]), x=x),
        drawn("curves", {"type": "line", "strokeWidth": 2.2}, None, x=x, y=y, color=colour),
        drawn("parts", marks.dot(26), None, **points),
        drawn("here", marks.dot(110), here, **points),
    ]
    return Panel("Bias, variance and noise", _sum_note(result, level), layers, 170, data)


def _bias_is_chance(result: Result, level: int) -> bool:
    """The mean of B refits strays by chance alone, which adds variance / B to the bias."""
    bias2, variance, noise = result.parts[level]
    return bool(
        noise / 4 < bias2 < 4 * variance / result.ds.sizes["replicate"] and variance > 10 * noise
    )


def _sum_note(result: Result, level: int) -> str:
    totals = result.parts.sum(axis=1)
    if np.isnan(totals[level]):
        return "Every refit failed at this level."
    terms = (*result.parts[level], totals[level])
    bias2, variance, noise, total = (figure(t, min(totals[level] / 100, t / 2)) for t in terms)
    note = f"Bias² {bias2} + variance {variance} + noise {noise} = {total}."
    if _bias_is_chance(result, level):
        return f"{note} Too complex: wild refits inflate even the bias²."
    if not result.has_choice:
        return note
    best = int(np.nanargmin(totals))
    least = marks.label(result.level_phrase(best), 40)
    if totals[level] <= 1.03 * totals[best]:
        return f"{note} {'The' if level == best else 'Nearly the'} least error."
    more_bias, more_variance, _ = result.parts[level] - result.parts[best]
    fault = "bias" if more_bias > more_variance else "variance"
    return f"{note} Too {'simple' if level < best else 'complex'}: more {fault} than at {least}."


def spread_ends(cube: CubeArrays, point: int, output: int) -> tuple[float, float]:
    """The range that the levels' refits span at a point, within that of the fits."""
    first = cube.prediction[:100, :, point, output]
    values = np.clip(np.append(first, cube.truth[point, output]), *cube.ends)
    low, high = marks.round_ends(values, 0.03)
    least, most = cube.result.outcome.prediction_limits
    return max(low, least), min(high, most)


def spread(axis: InputAxis, pick: Pick) -> Panel:
    cube, point = axis.cube, pick.point or 0
    every = cube.prediction[:, pick.level, point, pick.output]
    known, truth = every[np.isfinite(every)], cube.truth[point, pick.output]
    ends = spread_ends(cube, point, pick.output)
    counts, edges = np.histogram(known, BINS, ends)
    x = marks.number("x", cube.output_title(pick.output), ends)
    x["axis"]["grid"] = False
    y = marks.number("y", "Refits", (0, 1.05))
    y["axis"] |= {"labels": False, "ticks": False, "grid": False}
    bars = rows(x=edges[:-1], end=edges[1:], y=(counts / max(counts.max(), 1)).round(3))
    box = {"x": x, "x2": {"field": "end"}, "y": y, "y2": {"datum": 0}}

    def rule(name: str, colour: str, value: float, **style: object) -> Spec:
        data = rows(x=value) if ends[0] <= value <= ends[1] else []
        mark = {"type": "rule", "strokeWidth": 2.5, "color": colour} | style
        return drawn(name, mark, data, x=x)

    layers = [
        drawn("bars", {"type": "rect", "opacity": 0.7, "color": theme.VARIANCE}, bars, **box),
        rule("one", FOLLOWED, every[pick.replicate or 0], strokeWidth=1.2),
        rule("target", theme.TRUTH, truth, strokeWidth=3),
        rule("centre", theme.BIAS, known.mean() if len(known) else np.nan, strokeDash=[7, 3]),
    ]
    which = f"point {point}" if cube.rows is None else f"row {cube.rows[point]}"
    title = f"All {count(cube.replicates, 'refit')} at {which}, where {axis.phrase(point)}"
    note = _spread_note(known, truth, cube.replicates, int(counts.sum()))
    outside = " This point lies outside the data." if cube.extrapolated[point] else ""
    return Panel(title, note + outside, layers, height=70)


def _spread_note(known: np.ndarray, truth: float, replicates: int, inside: int) -> str:
    if not len(known):
        return "Every refit failed at this level."
    bias, deviation = figure(known.mean() - truth, digits=2), figure(known.std(), digits=2)
    note = f"Here the bias is {bias} and the standard deviation is {deviation}."
    if inside < len(known):
        note += f" Beyond the scale: {percent(1 - inside / len(known))} of the refits."
    if len(known) < replicates:
        note += f" {count(replicates - len(known), 'refit')} failed."
    return note

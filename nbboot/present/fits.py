"""The refits as lines along one input, with no row of the data unless it is asked for.

A result's own curves reach every row, since the explorer and `show_rows` draw them beside the rows.
For anyone else they are averaged over stretches of rows.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import SHAPE, UNROLL, Spec, drawn, on_screen
from nbboot.present import axes
from nbboot.present.privacy import at_points, point_weights, score_weights, training
from nbboot.present.result import Result
from nbboot.present.split import is_separable
from nbboot.results.people import averaging, held_in, of_people, stretches
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.words.messages import paragraph, say, say_n

MOST_CURVES, MOST_STRETCHES, MOST_ROWS = 20, 30, 1_000
# Their fits are formulas in all the rows. Any other may copy the rows nearest to a point.
SMOOTH = (
    *("Constant", "Linear", "Polynomial", "Ridge", "Spline", "Logistic"),
    *("Cox", "Poisson", "Ordinal"),
    *("linear", "additive"),  # of Auto
    *("LinearRegression", "LogisticRegression", "Lasso", "ElasticNet", "RidgeCV", "LassoCV"),
)
# A far row stretches the stored grid, and fewer steps than this among the others draw no curve.
LEAST_STEPS = 8
# The rows that a mean must seem to rest on, judged by how it varies between refits. That measure is
# rough, so it takes many more where it is the only evidence.
SEEMING_ROWS, SEEMING_ROWS_IF_ALIKE = 4, 12
# One neighbour has as much variance as noise, and two have half: such fits trace single rows.
_TRACING = 0.4
ROW_MARK = marks.dot(20, color=theme.MUTED, opacity=0.7)


class Lines(NamedTuple):
    """`values` is (line, position): the truth or the pilot, the fit, and then the refits.

    With `at_rows`, the other inputs are each row's own, and otherwise typical.
    """

    positions: np.ndarray
    values: np.ndarray
    averaged: bool = False
    at_rows: bool = False


def ranked_inputs(result: Result) -> list[int]:
    """Places of the inputs with a curve: numbers first, then those that move the truth most."""
    if "curve_x" not in result:
        return []
    truth = result.ds["curve_truth"].transpose("input", "step", ...).values
    ranked = []
    for place, grid in enumerate(result.ds["curve_x"].transpose("input", "step").values):
        used, x = np.isfinite(grid), _known_values(result, place)
        named = not _is_numeric(result, place)
        if used.sum() > 1 and len(x) and (not named or len(_common_categories(result, place))):
            # The middle of the data decides, as one far row stretches the grid.
            low, high = np.quantile(x, [0.05, 0.95])
            middle = (grid >= low) & (grid <= high)
            swing = np.nanmax(np.ptp(truth[place, middle if middle.any() else used], axis=0))
            ranked.append((named or used.sum() == 2, -swing, place))
    return [place for *_, place in sorted(ranked)]


def page_lines(result: Result) -> tuple[int, int, Lines] | None:
    """The first input that may be drawn, the output that varies most along it, and its lines."""
    hides_rows = "point_row" in result.ds and not (result.simulated or result.show_rows)
    for place in ranked_inputs(result):
        # A withheld class is NaN, and must never be the one that is drawn.
        spreads = result.ds["curve_truth"].isel(input=place).std("step").fillna(-1)
        output = int(np.argmax(spreads.values))
        if lines := (_averaged if hides_rows else _on_a_grid)(result, place, output):
            return place, output, lines
    return None


def _is_numeric(result: Result, place: int) -> bool:
    return result.facts["inputs"][place]["categories"] is None


def _known_values(result: Result, place: int) -> np.ndarray:
    x = result.ds["x"].isel(input=place).values
    return np.asarray(x[~np.isnan(x)])


def _common_categories(result: Result, place: int) -> np.ndarray:
    codes = result.once(at_points).common_values(result.ds["x"].isel(input=place).values)
    if "row_inputs" in result.ds:  # points that were asked for can repeat one person's category
        rows = result.once(training)
        codes = np.intersect1d(codes, rows.people.common_values(rows.x[:, place]))
    return np.asarray(codes[codes >= 0])


def point_targets(result: Result) -> np.ndarray:
    """(point, output), where the points are rows of the data."""
    y = result.ds["y"].sel(row=result.ds["point_row"].values).values
    return result.outcome.observed(result.outcome.targets(y))


def point_dots(result: Result) -> np.ndarray:
    """Those targets, with NaN for a row that was censored before its own was known."""
    places = np.searchsorted(result.ds["row"].values, result.ds["point_row"].values)
    return np.where(score_weights(result)[places, None] > 0, point_targets(result), np.nan)


def scatter(result: Result) -> float:
    """How far a target lies from the truth. Only a squared error's noise is in its units."""
    if result.outcome.loss_metric == "mse":
        return math.sqrt(float(result.ds["noise"].mean()))
    return float(result.ds["truth"].mean()) / 2


def _stacked(result: Result, names: list[str], output: int, **where: int) -> np.ndarray:
    """These variables at the level in focus, one above the other."""
    first = slice(MOST_CURVES)
    view = result.ds[names].isel(
        {"complexity": result.focus, "label": output, "curve": first, "replicate": first, **where},
        missing_dims="ignore",
    )
    return np.vstack([view[name].transpose(..., *view[names[0]].dims).values for name in names])


def _stored(result: Result, place: int, output: int) -> Lines:
    grid = result.ds["curve_x"].isel(input=place).values
    values = _stacked(result, ["curve_truth", "curve_fitted", "curves"], output, input=place)
    return Lines(grid[np.isfinite(grid)], values[:, np.isfinite(grid)])


def _interpolated(lines: Lines, positions: np.ndarray) -> Lines:
    values = np.array([np.interp(positions, lines.positions, line) for line in lines.values])
    return lines._replace(positions=positions, values=values)


def _is_smooth(result: Result) -> bool:
    return (result.levels[result.focus] if result.family == "Auto" else result.family) in SMOOTH


def _averaged(result: Result, place: int, output: int) -> Lines | None:
    """None if too few rows, or fits that copy too few of them, leave nothing to draw."""
    x, numeric = result.ds["x"].isel(input=place).values, _is_numeric(result, place)
    y, smooth = point_targets(result)[:, output], _is_smooth(result)
    stored, people = _stored(result, place, output), result.once(at_points)
    if at_rows := not (smooth and _rests_on_many(result, stored, x, y)):
        values = _stacked(result, ["truth", "fitted", "prediction"], output)
    else:
        values = _interpolated(stored, x).values
    values = held_in(values, y, result.outcome.prediction_limits, people)
    # A refit lacks a third of the rows, and their neighbours stand in for them.
    size = LEAST_ROWS if smooth or len(x) < 4 * LEAST_ROWS else 2 * LEAST_ROWS
    while True:
        stretch = of_people(stretches(x, numeric, MOST_STRETCHES, size), x, numeric, people)
        if stretch.max() < numeric:
            return None
        used = stretch >= 0
        weights = averaging(stretch[used], point_weights(result)[used])
        means = Lines(x[used] @ weights, values[:, used] @ weights, True, at_rows)
        if smooth or not _copies_rows(result, means.values[2:], y, stretch):
            break
        if not numeric:
            return None
        size *= 2
    shared = x[used][weights.argmax(axis=0)]
    if (x[used] == shared[stretch[used]]).all():  # all the rows of each stretch have one value
        return means._replace(positions=shared)
    step = marks.round_step(np.ptp(means.positions) / 100)
    whole = means.positions / step
    steps = np.unique(whole.round().clip(np.ceil(whole[0]), np.floor(whole[-1])))
    return _interpolated(means, step * steps)


def _rests_on_many(result: Result, curves: Lines, x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the stored curves, which hold the other inputs at typical values, may be used."""
    if result.ds.sizes["input"] == 1 or not result.once(_typical_is_common):
        return False
    grid, known = curves.positions, x[~np.isnan(x)]
    low, high = np.quantile(known, [0.05, 0.95])
    if np.isin(known, grid).mean() <= 0.5 and ((grid > low) & (grid < high)).sum() <= LEAST_STEPS:
        return False
    targets = np.setdiff1d(y, result.once(at_points).common_values(y))
    # A pilot of one neighbour, or a rare category's own term, gives back a row's very target.
    return not np.isclose(curves.values[:2, :, None], targets, rtol=1e-9, atol=0).any()


def _typical_is_common(result: Result) -> bool:
    """Whether enough people have the commonest category of each input."""
    return all(
        np.isin(pd.Series(column).mode()[:1], result.once(at_points).common_values(column)).any()
        for place, column in enumerate(result.ds["x"].transpose("input", "point").values)
        if not _is_numeric(result, place)
    )


def _copies_rows(result: Result, refits: np.ndarray, y: np.ndarray, stretch: np.ndarray) -> bool:
    """A mean of k rows varies between refits by a kth of the rows' own variance. Where rows are
    alike in every input, one neighbour predicts them all, however long the stretch."""
    used, refits = stretch >= 0, refits[~np.isnan(refits).any(axis=1)]
    if len(refits) < 2:
        return True
    x = np.nan_to_num(result.ds["x"].transpose("point", "input").values, nan=np.inf)
    distinct = np.unique(np.column_stack([stretch, x])[used], axis=0)[:, 0].astype(int)
    least = SEEMING_ROWS if np.bincount(distinct).min() >= LEAST_ROWS else SEEMING_ROWS_IF_ALIKE
    weights = averaging(stretch[used])
    among_rows = (np.square(y[used, None] - y[used] @ weights) * weights).sum()
    return bool(least * refits.var(axis=0).sum() > among_rows + 1e-12 * y.var())


def _on_a_grid(result: Result, place: int, output: int) -> Lines:
    """The stored curves, for a simulation, for points that were asked for, or with `show_rows`."""
    lines, x = _stored(result, place, output), _known_values(result, place)
    grid = lines.positions
    if result.show_rows:
        return lines
    if not _is_numeric(result, place):
        kept = np.isin(grid, _common_categories(result, place))
        return Lines(grid[kept], lines.values[:, kept])
    # Round steps that stop short of the outermost rows, whose values the grid's ends are.
    inner = np.sort(x)[[2, -3]] if len(x) >= 2 * LEAST_ROWS else grid[[0, -1]]
    low, high = np.clip(inner, grid[0], grid[-1])
    low, high = (low, high) if high > low else grid[[0, -1]]
    step = marks.round_step((high - low) / 20)
    first, last = math.ceil(low / step), math.floor(high / step)
    lines = _interpolated(lines, np.linspace(first * step, last * step, 2 * (last - first) + 1))
    traces = result.ds["variance"].isel(complexity=result.focus) >= _TRACING * result.ds["noise"]
    if result.simulated or _is_smooth(result) or traces.mean() <= 0.5:
        return lines
    return _blurred(lines, x)


def _blurred(lines: Lines, x: np.ndarray) -> Lines:
    """Averages over stretches that each hold several rows and several steps."""
    count = max(1, min(len(x), len(lines.positions)) // LEAST_ROWS)
    stretch = np.searchsorted(np.quantile(x, np.linspace(0, 1, count + 1)[1:-1]), lines.positions)
    member = stretch[:, None] == np.unique(stretch)
    member = member[:, member.sum(axis=0) >= min(3, member.sum(axis=0).max())]
    weights = member / member.sum(axis=0)
    return Lines(lines.positions @ weights, lines.values @ weights, averaged=True)


class InputAxis:
    """One input as the horizontal axis, with room for these `values` of it."""

    def __init__(self, result: Result, place: int, values: np.ndarray) -> None:
        self.result, self.place, self.about = result, place, result.facts["inputs"][place]
        self.unit, self.is_numeric = axes.input_unit(result, place), _is_numeric(result, place)
        if self.is_numeric:
            self.x = axes.along_input(result, place, marks.round_ends(values))
        else:
            self.names = np.array(marks.labels([*self.about["categories"], say("(unseen)")]))
            shown = self.positions(np.unique(values)).tolist()
            self.x = marks.category("x", marks.label(self.about["name"]), shown, across=True)

    def positions(self, values: np.ndarray) -> np.ndarray:
        if self.is_numeric:
            return on_screen(values * self.unit, self.x["scale"]["domain"])
        return np.asarray(self.names[np.maximum(values.astype(int), -1)])

    def dots(self, name: str, mark: Spec, x: np.ndarray, values: np.ndarray, y: Spec) -> Spec:
        ends = y["scale"]["domain"]
        shapes = marks.edge_shapes(values, ends)
        data = marks.rows(x=self.positions(x), y=on_screen(values, ends), shape=shapes)
        return drawn(name, mark, data, x=self.x, y=y, shape=SHAPE)

    def fan(
        self, lines: Lines, y: Spec, centre: dict[str, str], followed: np.ndarray | None = None
    ) -> list[Spec]:
        """The refits around the truth. `centre` has the label and colour of the second line."""
        truth = say("Truth") if self.result.simulated else say("Pilot")
        colours = {say("Refits"): theme.VARIANCE, **centre, truth: theme.TRUTH}
        styles: list[tuple[str, np.ndarray, float, dict[str, Any]]] = [
            ("refits", lines.values[2:], 1, {"opacity": 0.45}),
            ("centre", lines.values[1:2], 2.5, {"strokeDash": [7, 3]}),
            ("truth", lines.values[:1], 3, {}),
        ]
        if followed is not None:
            colours[say("Replicate")] = theme.INK
            styles.append(("replicate", followed, 1.2, {}))
        x, layers = self.positions(lines.positions).tolist(), []
        key = marks.line_key if self.is_numeric else marks.legend
        encoding = {"x": self.x, "y": y, "color": key(colours)}
        for series, (name, values, width, style) in zip(colours, styles, strict=True):
            each = marks.plain(self._within(values, y["scale"]["domain"]))
            data = [{"series": series, "line": k, "x": x, "y": line} for k, line in enumerate(each)]
            mark = {"type": "line", "strokeWidth": width, "opacity": 1} | style
            if not self.is_numeric:  # between categories there is nothing to draw
                mark = {"type": "tick", "orient": "horizontal", "thickness": width} | style
                # In pixels that fit a phone, since Vega-Lite 5.20 cannot take a share of the band.
                mark["size"] = 220 / len(self.x["scale"]["domain"])
            layer = drawn(name, mark, data, detail={"field": "line", "type": "nominal"}, **encoding)
            layers.append(layer | {"transform": UNROLL})
        return [layers[0], layers[2], layers[1], *layers[3:]]  # the dashes lie over the truth

    def _within(self, values: np.ndarray, ends: Sequence[float]) -> np.ndarray:
        """Lines that stop where they leave the scale. Vega's clipping triples the time to draw."""
        inside = (values >= ends[0]) & (values <= ends[1])
        if self.is_numeric:
            padded = np.pad(inside, [(0, 0), (1, 1)])
            inside = padded[:, :-2] | inside | padded[:, 2:]
        return np.where(inside, on_screen(values, ends), np.nan)


def fan_caption(result: Result, lines: Lines, y: Spec) -> str:
    if result.simulated:
        notes = [say("The refits' spread is variance, and their gap to the truth is bias.")]
    elif is_separable(result):
        notes = [say("The refits' spread is variance, and their gap to the pilot is bias.")]
    else:
        notes = [say("The refits' spread is variance. The pilot is too unsure to show bias.")]
    if result.ds.sizes["input"] > 1 and lines.at_rows:
        notes.append(say("The other inputs keep each row's own values, and move the lines too."))
    elif result.ds.sizes["input"] > 1:
        notes.append(say("The other inputs are held at typical values."))
    if lines.averaged:
        notes.append(say("The lines are averaged over short stretches, to show no single row."))
    low, high = y["scale"]["domain"]
    if ((lines.values < low) | (lines.values > high)).any():
        notes.append(say("Some lines run beyond the scale."))
    return paragraph(notes)


def fits(result: Result) -> Figure:
    found = result.once(page_lines)
    assert found  # or the chart would not apply
    place, output, lines = found
    rows, note = pd.DataFrame({"x": [], "y": []}), ""
    if result.show_rows and "point_row" in result.ds:
        rows = rows.assign(x=result.ds["x"].isel(input=place), y=point_dots(result)[:, output])
        if len(rows := rows.dropna()) > MOST_ROWS:
            rows = rows.sample(MOST_ROWS, random_state=0)
        note = say_n("The dot is {n} row.", "The dots are {n} of the rows.", n=len(rows))
    ends = result.outcome.prediction_limits
    if not np.isfinite(ends).all():  # wild refits leave the picture rather than flatten it
        truth = lines.values[0]
        room = max(np.ptp(truth) / 2, 2 * scatter(result))
        near = np.clip(lines.values, truth.min() - room, truth.max() + room)
        ends = tuple(np.clip(marks.round_ends(np.append(near, rows["y"]), 0.02), *ends))
    y = marks.number("y", axes.prediction_title(result, output), ends)
    axis = InputAxis(result, place, np.append(lines.positions, rows["x"]))
    layers = [
        axis.dots("rows", ROW_MARK, rows["x"].to_numpy(), rows["y"].to_numpy(), y),
        *axis.fan(lines, y, {say("Fit"): theme.ACCENT}),
    ]
    refits, steps = len(lines.values) - 2, len(lines.positions)
    table = pd.DataFrame(
        {
            "series": np.repeat(["Truth", "Fit", *["Refits"] * refits], steps),
            "x": np.tile(lines.positions, refits + 2),
            "y": on_screen(lines.values, ends).ravel(),
        }
    )
    table = pd.concat([table, rows.assign(series="Rows")], ignore_index=True)
    title, model = say("How much the fit wobbles"), result.model_phrase
    alt = say("Each thin line is {model}, fitted to another sample.", model=model)
    caption = paragraph([alt, fan_caption(result, lines, y), note])
    return Figure(table, title, layers, 240, alt=alt, caption=caption)

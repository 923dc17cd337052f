"""The refits as lines along one input, with no row of the data unless it is asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import UNROLL, Spec, drawn, on_screen, plain
from nbboot.present import axes
from nbboot.present.privacy import at_points, training
from nbboot.present.result import Result
from nbboot.present.split import bias_reference
from nbboot.results.people import averaging, held_in, of_people, stretches
from nbboot.stats.local_error import LEAST_ROWS

MOST_CURVES = 20
MOST_STRETCHES = 30
# Their fits are formulas in all the rows. Any other may copy the rows nearest to a point.
SMOOTH = ("Constant", "Linear", "Polynomial", "Ridge", "Spline", "Logistic")
# A far row stretches the stored grid, and fewer steps than this among the others draw no curve.
LEAST_STEPS = 8
# The rows that a mean must seem to rest on, judged by how it varies between refits. That measure is
# rough, so it takes many more where it is the only evidence.
SEEMING_ROWS, SEEMING_ROWS_IF_ALIKE = 4, 12


@dataclass(frozen=True, eq=False)
class Averaged:
    """`lines` is (line, position): the pilot, the fit, then the refits.

    With `at_rows`, the other inputs are each row's own, and otherwise typical. With `at_values`,
    each position is a value that all the rows of its stretch share.
    """

    positions: np.ndarray
    lines: np.ndarray
    at_rows: bool
    at_values: bool


def averaged(result: Result, place: int, output: int) -> Averaged | None:
    """None if too few rows, or fits that copy too few of them, leave nothing to draw."""
    x = result.ds["x"].isel(input=place).values
    numeric = result.facts["inputs"][place]["categories"] is None
    y, smooth = _targets(result, output), result.family in SMOOTH
    held = _with_others_held(result, place, output, x, y) if smooth else None
    values = _at_rows(result, output) if held is None else held
    people = result.once(at_points)
    values = held_in(values, y, result.outcome.prediction_limits, people)
    # A refit lacks a third of the rows, and their neighbours stand in for them.
    size = LEAST_ROWS if smooth or len(x) < 4 * LEAST_ROWS else 2 * LEAST_ROWS
    while True:
        stretch = of_people(stretches(x, numeric, MOST_STRETCHES, size), x, numeric, people)
        if stretch.max() < numeric:
            return None
        used = stretch >= 0
        weights = averaging(stretch[used])
        lines = values[:, used] @ weights
        if smooth or not _copies_rows(result, lines[2:], y, stretch):
            first = x[used][weights.argmax(axis=0)]
            at_values = bool((x[used] == first[stretch[used]]).all())
            positions = first if at_values else x[used] @ weights
            return Averaged(positions, lines, held is None, at_values)
        if not numeric:
            return None
        size *= 2


def _targets(result: Result, output: int) -> np.ndarray:
    y = result.ds["y"].sel(row=result.ds["point_row"].values).values
    return result.outcome.targets(y)[:, output]


def _lines_averaged_fits(result: Result, names: list[str], output: int, **where: int) -> np.ndarray:
    first = slice(MOST_CURVES)
    view = result.ds[names].isel(
        {"complexity": result.focus, "label": output, "curve": first, "replicate": first, **where},
        missing_dims="ignore",
    )
    return np.vstack([view[name].transpose(..., *view[names[0]].dims).values for name in names])


def _at_rows(result: Result, output: int) -> np.ndarray:
    return _lines_averaged_fits(result, ["truth", "fitted", "prediction"], output)


def _with_others_held(
    result: Result, place: int, output: int, x: np.ndarray, y: np.ndarray
) -> np.ndarray | None:
    """(line, row): the stored curves at each row's value, unless they may rest on a few rows."""
    if result.ds.sizes["input"] == 1 or not result.once(_typical_is_common):
        return None
    grid = result.ds["curve_x"].isel(input=place).values
    lines = _lines_averaged_fits(
        result, ["curve_truth", "curve_fitted", "curves"], output, input=place
    )
    grid, lines = grid[np.isfinite(grid)], lines[:, np.isfinite(grid)]
    known = x[~np.isnan(x)]
    low, high = np.quantile(known, [0.05, 0.95])
    is_fine = (
        np.isin(known, grid).mean() > 0.5 or ((grid > low) & (grid < high)).sum() > LEAST_STEPS
    )
    targets = np.setdiff1d(y, result.once(at_points).common_values(y))
    # A pilot of one neighbour, or a rare category's own term, gives back a row's very target.
    copies = np.isclose(lines[:2, :, None], targets, rtol=1e-9, atol=0)
    if not is_fine or copies.any():
        return None
    return np.array([np.interp(x, grid, line) for line in lines])


def _typical_is_common(result: Result) -> bool:
    columns = result.ds["x"].transpose("input", "point").values
    return all(
        np.isin(_commonest(column), result.once(at_points).common_values(column)).any()
        for column, about in zip(columns, result.facts["inputs"], strict=True)
        if about["categories"] is not None
    )


def _commonest(column: np.ndarray) -> np.ndarray:
    values, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
    return np.asarray(values[np.argsort(-sizes, kind="stable")[:1]])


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


MOST_ROWS = 1_000
# One neighbour has as much variance as noise, and two have half: such fits trace single rows.
_TRACING = 0.4


def _known_values(result: Result, place: int) -> np.ndarray:
    x = result.ds["x"].isel(input=place).values
    return np.asarray(x[~np.isnan(x)])


def _common_categories(result: Result, place: int) -> np.ndarray:
    codes = result.once(at_points).common_values(result.ds["x"].isel(input=place).values)
    if "row_inputs" in result.ds:  # points that were asked for can repeat one person's category
        rows = result.once(training)
        codes = np.intersect1d(codes, rows.people.common_values(rows.x[:, place]))
    return np.asarray(codes[codes >= 0])


def _hides_rows(result: Result) -> bool:
    """Whether the points are the rows of a table, which nobody asked to see."""
    return "point_row" in result.ds and not (result.simulated or result.show_rows)


def drawable_inputs(result: Result) -> list[int]:
    """Places of the inputs with a curve, from the one that the chart of the fits draws."""
    places = result.once(_ranked_inputs)
    if not _hides_rows(result):
        return places
    found = result.once(_first_averaged)
    return places[places.index(found[0]) :] if found else []


def _first_averaged(result: Result) -> tuple[int, Averaged] | None:
    for place in result.once(_ranked_inputs):
        output = int(_view(result, place)["label_place"]) if "label" in result.ds.dims else 0
        if found := averaged(result, place, output):
            return place, found
    return None


def _ranked_inputs(result: Result) -> list[int]:
    """Numbers first, then those that move the truth most."""
    if "curve_x" not in result:
        return []
    truth = result.ds["curve_truth"].transpose("input", "step", ...).values
    ranked = []
    for place, grid in enumerate(result.ds["curve_x"].transpose("input", "step").values):
        used = np.isfinite(grid)
        named = result.facts["inputs"][place]["categories"] is not None
        x = _known_values(result, place)
        if used.sum() > 1 and len(x) and (not named or len(_common_categories(result, place))):
            # The middle of the data decides, as one far row stretches the grid.
            low, high = np.quantile(x, [0.05, 0.95])
            middle = (grid >= low) & (grid <= high)
            swing = np.nanmax(np.ptp(truth[place, middle if middle.any() else used], axis=0))
            ranked.append((named or used.sum() == 2, -swing, place))
    return [place for *_, place in sorted(ranked)]


def _view(result: Result, place: int) -> xr.Dataset:
    """The curves at the level in focus; of several classes, for the one that varies most."""
    names = ["curve_x", "curves", "curve_fitted", "curve_truth"]
    view = result.ds[names].isel(input=place, complexity=result.focus, curve=slice(MOST_CURVES))
    view = view.isel(step=np.isfinite(view["curve_x"].values))
    if "label" in view.dims:
        label = int(np.nanargmax(view["curve_truth"].values.std(axis=0)))
        view = view.assign(label_place=label).isel(label=label)
    return view


def _round_grid(grid: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Round steps that stop short of the outermost rows, whose values the grid's ends are."""
    inner = np.sort(x)[[2, -3]] if len(x) >= 2 * LEAST_ROWS else grid[[0, -1]]
    low, high = np.clip(inner, grid[0], grid[-1])
    low, high = (low, high) if high > low else grid[[0, -1]]
    coarse = marks.round_step((high - low) / 20)
    first, last = math.ceil(low / coarse), math.floor(high / coarse)
    return np.linspace(first * coarse, last * coarse, 2 * (last - first) + 1)


def _on_round_steps(means: Averaged) -> tuple[np.ndarray, np.ndarray]:
    if means.at_values:
        return means.positions, means.lines
    step = marks.round_step(np.ptp(means.positions) / 100)
    whole = means.positions / step
    steps = step * np.unique(whole.round().clip(np.ceil(whole[0]), np.floor(whole[-1])))
    return steps, np.array([np.interp(steps, means.positions, line) for line in means.lines])


def _means(result: Result) -> Averaged | None:
    found = result.once(_first_averaged) if _hides_rows(result) else None
    return found[1] if found else None


def _traces_rows(result: Result) -> bool:
    if result.simulated or result.family in SMOOTH:
        return False
    variance = result.ds["variance"].isel(complexity=result.focus)
    return float((variance >= _TRACING * result.ds["noise"]).mean()) > 0.5


def _blurred(steps: np.ndarray, lines: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Averages over stretches that each hold several rows and several steps."""
    stretches = max(1, min(len(x), len(steps)) // LEAST_ROWS)
    edges = np.quantile(x, np.linspace(0, 1, stretches + 1)[1:-1])
    stretch = np.searchsorted(edges, steps)
    member = stretch[:, None] == np.unique(stretch)
    member = member[:, member.sum(axis=0) >= min(3, member.sum(axis=0).max())]
    weights = member / member.sum(axis=0)
    return steps @ weights, lines @ weights


def _lines(result: Result, place: int, show_rows: bool) -> tuple[np.ndarray, np.ndarray]:
    """Positions along the input, and (line, position) values: the truth, the fit, the refits."""
    if means := _means(result):
        return _on_round_steps(means)
    view = _view(result, place)
    grid, x = view["curve_x"].values, _known_values(result, place)
    refits = view["curves"].transpose("curve", "step").values
    lines = np.vstack([view["curve_truth"].values, view["curve_fitted"].values, refits])
    if result.facts["inputs"][place]["categories"] is not None:
        kept = show_rows | np.isin(grid, _common_categories(result, place))
        return grid[kept], lines[:, kept]
    if show_rows:
        return grid, lines
    steps = _round_grid(grid, x)
    lines = np.array([np.interp(steps, grid, line) for line in lines])
    return _blurred(steps, lines, x) if _traces_rows(result) else (steps, lines)


def _rows(result: Result, place: int) -> pd.DataFrame:
    ds = result.ds
    if "point_row" not in ds or "y" not in ds:
        return pd.DataFrame({"x": [], "y": []})
    y = ds["y"].sel(row=ds["point_row"].values).values
    if "label" in ds.dims:
        y = y == int(_view(result, place)["label_place"])
    rows = pd.DataFrame({"x": ds["x"].isel(input=place).values, "y": y.astype(float)}).dropna()
    return rows.sample(MOST_ROWS, random_state=0) if len(rows) > MOST_ROWS else rows


def _target_axis(result: Result, place: int, lines: np.ndarray, rows: pd.DataFrame) -> Spec:
    output = int(_view(result, place)["label_place"]) if "label" in result.ds.dims else -1
    title = marks.label(result.outcome.prediction_title(result.target, output), 35)
    if np.isfinite(limits := result.outcome.prediction_limits).all():
        return marks.number("y", title, limits)
    # Wild refits leave the picture rather than flatten it.
    truth = lines[0]
    room = max(np.ptp(truth) / 2, 2 * math.sqrt(float(result.ds["noise"].mean())))
    near = np.clip(lines, truth.min() - room, truth.max() + room)
    ends = marks.round_ends(np.concatenate([near.ravel(), rows["y"]]), 0.02)
    return marks.number("y", title, ends)


def _table(steps: np.ndarray, lines: np.ndarray, truth: str, ends: list[float]) -> pd.DataFrame:
    low, high = ends
    pixel = marks.round_step((high - low) / 500)
    values = np.round(np.clip(lines, low - pixel, high + pixel) / pixel) * pixel
    return pd.DataFrame(
        {
            "series": np.repeat([truth, "Fit", *["Refits"] * (len(lines) - 2)], len(steps)),
            "line": np.repeat(np.arange(len(lines)), len(steps)),
            "x": np.tile(steps, len(lines)),
            "y": values.ravel(),
        }
    )


def fits(result: Result) -> Figure:
    show_rows, place = result.show_rows, drawable_inputs(result)[0]
    about = result.facts["inputs"][place]
    steps, lines = _lines(result, place, show_rows)
    rows = _rows(result, place) if show_rows else pd.DataFrame({"x": [], "y": []})
    y = _target_axis(result, place, lines, rows)
    truth = "Truth" if result.simulated else "Pilot"
    table = _table(steps, lines, truth, y["scale"]["domain"])
    colours = {"Fit": theme.ACCENT, "Refits": theme.VARIANCE, truth: theme.TRUTH}
    if len(rows):
        table = pd.concat([table, rows.assign(series="Rows")], ignore_index=True)
        colours["Rows"] = theme.MUTED
    if about["categories"] is None:
        x = axes.along_input(result, place, marks.round_ends(table["x"]))
        table["x"] *= axes.input_unit(result, place)
    else:
        names = marks.labels(about["categories"])
        table["x"] = [names[int(code)] for code in table["x"]]
        x = marks.category("x", marks.label(about["name"]), list(dict.fromkeys(table["x"])), True)
    is_row = table["series"] == "Rows"
    dots = marks.rows(x=table["x"][is_row], y=table["y"][is_row], series="Rows")
    values = table.loc[~is_row, "y"].to_numpy().reshape(lines.shape)
    strokes = Strokes(table["x"].iloc[: len(steps)].tolist(), x, y, marks.legend(colours))
    layers = [
        drawn("rows", marks.dot(16, fillOpacity=0.6), dots, x=x, y=y, color=strokes.colour),
        *strokes.around_the_truth(values[2:], truth, values[0]),
        strokes.layer("fit", "Fit", values[1:2], 2.5, strokeDash=[7, 3]),
    ]
    return Figure(
        table,
        "How much the fit wobbles",
        layers,
        240,
        alt=f"{len(lines) - 2} refits of {result.model_phrase} along {about['name']}, around the "
        f"fit to all rows and the {truth.lower()}.",
        caption=_caption(result, strokes.leave_the_scale(values)),
    )


def _caption(result: Result, some_leave: bool) -> str:
    show_rows = result.show_rows
    text = (
        f"Each thin line is {result.model_phrase}, fitted to another sample. Their spread is "
        f"variance; {bias_reference(result)}."
    )
    if some_leave:
        text += " Some lines run beyond the scale."
    means = _means(result)
    if result.ds.sizes["input"] > 1 and means and means.at_rows:
        text += " The other inputs keep each row's own values, so they move the lines too."
    elif result.ds.sizes["input"] > 1:
        text += " The other inputs are held at typical values."
    if means or (not show_rows and _traces_rows(result)):
        text += " The lines are averaged over short stretches, so that they show no single row."
    if show_rows and result.ds.sizes["point"] > MOST_ROWS:
        text += f" The dots are a random {MOST_ROWS:,} of the rows."
    return text


@dataclass(frozen=True, eq=False)
class Strokes:
    """Draws (line, position) values at `positions` on the axis `x`."""

    positions: list[Any]
    x: Spec
    y: Spec
    colour: Spec

    def leave_the_scale(self, values: np.ndarray) -> bool:
        low, high = self.y["scale"]["domain"]
        return bool(((values < low) | (values > high)).any())

    def layer(self, name: str, series: str, values: np.ndarray, width: float, **style: Any) -> Spec:
        joined = self.x["type"] != "ordinal"
        each = plain(within(values, self.y["scale"]["domain"], joined))
        data = [
            {"series": series, "line": k, "x": self.positions, "y": line}
            for k, line in enumerate(each)
        ]
        # Between categories there is nothing to draw, so each gets a dash.
        dash = {"type": "tick", "orient": "horizontal", "width": {"band": 0.6}, "thickness": width}
        mark = ({"type": "line", "strokeWidth": width} if joined else dash) | {"opacity": 1} | style
        detail = {"field": "line", "type": "nominal"}
        layer = drawn(name, mark, data, detail=detail, x=self.x, y=self.y, color=self.colour)
        return layer | {"transform": UNROLL}

    def around_the_truth(
        self, refits: np.ndarray, truth_name: str, truth: np.ndarray
    ) -> list[Spec]:
        return [
            self.layer("refits", "Refits", refits, 1, opacity=0.45),
            self.layer("truth", truth_name, truth[None], 3),
        ]


def within(lines: np.ndarray, ends: Sequence[float], joined: bool = True) -> np.ndarray:
    """Lines that stop where they leave the scale. Vega's own clipping triples the time to draw."""
    inside = (lines >= ends[0]) & (lines <= ends[1])
    if joined:
        padded = np.pad(inside, [(0, 0), (1, 1)])
        inside = padded[:, :-2] | inside | padded[:, 2:]
    return np.where(inside, on_screen(lines, ends), np.nan)

"""The fits along an input as the page may show them: means over stretches of rows.

A result's own curves reach every row, since the explorer and `show_rows` draw them beside the rows.
"""

from dataclasses import dataclass

import numpy as np

from nbboot.results.stretches import averaging, held_in, of_people, stretches
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.topics.privacy.rows import at_points
from nbboot.topics.reading import Result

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


def _lines(result: Result, names: list[str], output: int, **where: int) -> np.ndarray:
    first = slice(MOST_CURVES)
    view = result.ds[names].isel(
        {"complexity": result.focus, "label": output, "curve": first, "replicate": first, **where},
        missing_dims="ignore",
    )
    return np.vstack([view[name].transpose(..., *view[names[0]].dims).values for name in names])


def _at_rows(result: Result, output: int) -> np.ndarray:
    return _lines(result, ["truth", "fitted", "prediction"], output)


def _with_others_held(
    result: Result, place: int, output: int, x: np.ndarray, y: np.ndarray
) -> np.ndarray | None:
    """(line, row): the stored curves at each row's value, unless they may rest on a few rows."""
    if result.ds.sizes["input"] == 1 or not result.once(_typical_is_common):
        return None
    grid = result.ds["curve_x"].isel(input=place).values
    lines = _lines(result, ["curve_truth", "curve_fitted", "curves"], output, input=place)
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

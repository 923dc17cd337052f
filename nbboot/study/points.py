"""Where the cube is evaluated: its points, and a grid along each input for drawing curves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.columns import check_finite
from nbboot.data.layout import Layout
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.study.extrapolation import Extrapolation
from nbboot.study.study import Study

CURVE_INPUTS = 20


def encode_points(sample: Sample, at: Any) -> np.ndarray | None:
    if at is None:
        return None
    x = sample.layout.encode(_as_rows(at, sample.layout), "at")
    if not len(x):
        raise InputError("at holds no point. Give at least one row of inputs, or leave it out.")
    for name, values in zip(sample.layout.names, x.T, strict=True):
        known = np.flatnonzero(~np.isnan(values))
        check_finite(f"at: input {name!r}", values[known], known)
    return x


def is_one_row(cells: pd.Series, layout: Layout) -> bool:
    """Whether a Series is a row of a table, and not the values of the only input."""
    if len(layout.inputs) > 1:
        return True
    name, *labels = (
        str(one).strip().casefold() for one in (cells.name, *cells.index[: limits.MAX_COLUMNS])
    )
    wanted = layout.names[0].strip().casefold()
    if cells.index.inferred_type != "string" or name == wanted:
        return False
    return wanted in labels or not isinstance(cells.name, str | None)


def _as_rows(at: Any, layout: Layout) -> Any:
    """With several inputs, a vector can only be one point."""
    inputs = len(layout.inputs)
    if np.isscalar(at):
        return [at]
    if isinstance(at, pd.Series) and is_one_row(at, layout):
        return at.to_frame().T if at.index.dtype.kind not in "iu" else [at.tolist()]
    is_vector = isinstance(at, list | tuple | np.ndarray) and np.asarray(at, object).ndim == 1
    return [at] if inputs > 1 and is_vector and len(at) == inputs else at


@dataclass(frozen=True, eq=False)
class Surface:
    """Values at the sample's rows, at the cube's points and on the curves' grid."""

    rows: np.ndarray
    points: np.ndarray
    grid: np.ndarray


@dataclass(frozen=True, eq=False)
class Points:
    """`x` is (point, input); `rows` are their places in the sample, unless the user gave them.

    `steps` (input, step) is the grid along each input, and `grid` its known steps as full rows.
    """

    x: np.ndarray
    rows: np.ndarray | None
    extrapolated: np.ndarray
    steps: np.ndarray
    grid: np.ndarray

    @classmethod
    def choose(
        cls, sample: Sample, at: np.ndarray | None, rng: np.random.Generator, codes: bool = False
    ) -> "Points":
        """With `codes`, the model may read repeated numbers as categories, and refuse others."""
        rows = np.sort(rng.permutation(len(sample))[: limits.CUBE_POINTS])
        x = sample.x[rows] if at is None else at
        steps, typical = _steps(sample, codes)
        along, _ = np.nonzero(~np.isnan(steps))
        grid = np.repeat(typical[None], len(along), axis=0)
        grid[np.arange(len(along)), along] = steps[~np.isnan(steps)]
        if at is None:
            return cls(x, rows, np.zeros(len(x), dtype=bool), steps, grid)
        return cls(x, None, Extrapolation(sample)(x), steps, grid)

    def fitted_by(self, study: Study) -> Surface:
        """(level, place, output) from one fit to all rows."""
        if self.rows is None:
            return Surface(*study.full_fit(study.sample.x, self.x, self.grid))
        at_rows, on_grid = study.full_fit(study.sample.x, self.grid)
        return Surface(at_rows, at_rows[:, self.rows], on_grid)

    def surface_of(
        self, at_rows: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]
    ) -> Surface:
        """(place, output) of a function whose values at the sample's rows are known."""
        if self.rows is not None:
            return Surface(at_rows, at_rows[self.rows], predict(self.grid))
        values = predict(np.concatenate([self.x, self.grid]))
        return Surface(at_rows, values[: len(self.x)], values[len(self.x) :])

    def on_steps(self, values: np.ndarray) -> np.ndarray:
        """(..., input, step, output) from (..., grid row, output)."""
        spread = np.full((*values.shape[:-2], *self.steps.shape, values.shape[-1]), np.nan)
        spread[..., ~np.isnan(self.steps), :] = values
        return spread


def _steps(sample: Sample, codes: bool) -> tuple[np.ndarray, np.ndarray]:
    width = sample.x.shape[1]
    count = 100 if width == 1 else 30
    steps, typical = np.full((width, count), np.nan), np.full(width, np.nan)
    for place, (column, numeric) in enumerate(zip(sample.x.T, sample.layout.numeric, strict=True)):
        column = column[~np.isnan(column)]
        if not len(column):
            continue
        values, ties = np.unique(column, return_counts=True)
        typical[place] = np.median(column)
        if numeric and codes and 2 < len(values) <= len(column) / 2:
            seen = values[ties > 1]
            typical[place] = seen[np.abs(seen - typical[place]).argmin()]
            along = seen[np.unique(np.linspace(0, len(seen) - 1, count).round().astype(int))]
        elif numeric and len(values) > 2:
            # Midpoints, so that no curve gives away the smallest or the largest row.
            along = values[0] + np.ptp(values) * (np.arange(count) + 0.5) / count
        else:
            typical[place] = values[ties.argmax()]
            along = np.sort(values[np.argsort(-ties, kind="stable")[:count]])
        if place < CURVE_INPUTS:
            steps[place, : len(along)] = along
    return steps, typical

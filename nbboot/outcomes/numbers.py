"""A target that is a quantity, and the noise around it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks.columns import holds_numbers, numbers_in
from nbboot.checks.limits import LARGEST
from nbboot.errors import InputError
from nbboot.outcomes.base import Noise, Outcome, PilotRows, refuse_positive
from nbboot.outcomes.words import NUMBER_WORDS
from nbboot.stats.decomposition import squared_loss
from nbboot.words.language import N_

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.stats.metrics import HeldOut, Metric

# Up to this many whole numbers, such as the digits, may be codes for classes.
FEW_VALUES = 10

# The noise may follow any of this many inputs; more would only add chances of a false pattern.
NOISE_INPUTS = 30
# Mean deviance times rows that a pattern must gain over constant noise to be believed.
EVIDENCE = 8.0
# A variance from fewer neighbouring rows is mostly chance.
MIN_WINDOW = 12
# Longer tables are thinned to this, which bounds the cost of sorting each input.
MOST_ROWS = 20_000
# Each local variance takes this share from the overall one, so that none is zero.
TOWARD_MEAN = 0.05
# The windows that are tried each hold one part in this many of the rows: broad to fine.
WINDOW_PARTS = (3, 6, 12)
# With fewer degrees of freedom than this, repeated inputs say next to nothing about the noise.
LEAST_SPARE = 5
# The lower bound on that noise is the lower end of its 95% interval.
TAIL = 0.025


@dataclass(frozen=True)
class Numbers(Outcome):
    task = "regression"
    holds, families = "numbers", "Ridge, Spline or Auto"
    questions = ("split", "importance", "coefficients")
    loss_metric, error_metric, headline_metric = "mse", "rmse", "rmse"
    loss_name, loss_title = N_("squared error"), N_("Mean squared error")
    words = NUMBER_WORDS
    nuisance_parameters = 1  # the noise variance, as in R

    @classmethod
    def suits(cls, column: pd.Series) -> bool:
        return column.dtype.kind in "mM" or (holds_numbers(column) and column.nunique() > 2)

    @classmethod
    def code(
        cls, column: pd.Series, positive: Any, rows: np.ndarray, **parts: Any
    ) -> tuple[np.ndarray, Self]:
        what = f"The target {column.name!r}"
        values = numbers_in(what, column, rows)
        refuse_positive(positive)
        if np.ptp(values) < 1 / LARGEST:
            raise InputError(f"{what} varies by less than {1 / LARGEST:g}. Rescale it.")
        return values, cls()

    def loss(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return squared_loss(targets, prediction)

    def few_values(self, y: np.ndarray) -> int | None:
        values = np.unique(y)
        few = len(values) <= min(FEW_VALUES, len(y) / 3) and (values == np.rint(values)).all()
        return len(values) if few else None

    def strays(self, y: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        ceiling = 1 if y.max() <= 1 else np.inf
        return np.asarray((y.min() >= 0) & ((drawn <= 0) | (drawn >= ceiling)))

    def tamed(self, nested: HeldOut, own: HeldOut) -> HeldOut:
        """No miss counts for more than the chosen level's worst.

        A fold that lacks the outermost row can pick a level that is wild there, which says little
        about a model that has seen that row. Left whole, that one miss would be the estimate.
        """
        worst = np.abs(own.prediction - nested.targets).max()
        capped = nested.prediction.clip(nested.targets - worst, nested.targets + worst)
        return replace(nested, prediction=capped)

    def repeat_noise(
        self, place: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[float, float] | None:
        from scipy.special import chdtri

        if (spare := len(y) - place.max() - 1) < LEAST_SPARE:
            return None
        weights = np.ones(len(y)) if weights is None else weights
        totals = np.bincount(place, weights)
        squares = (weights * (y - (np.bincount(place, weights * y) / totals)[place]) ** 2).sum()
        noise = float(squares / (totals - np.bincount(place, weights**2) / totals).sum())
        return noise, noise * spare / float(chdtri(spare, TAIL))

    def noise(self, pilot: PilotRows) -> Noise:
        """It may follow the truth, or one input. An empty cell gets a place below every value."""
        x, _, weights, fitted, residuals = pilot
        below = np.nan_to_num(np.fmin.reduce(x) - 1)

        def along(place: int, x: np.ndarray, truth: np.ndarray) -> np.ndarray:
            values = x[:, place - 1] if place else truth[:, 0]
            return np.where(np.isnan(values), below[place - 1], values) if place else values

        places = range(1 + min(x.shape[1], NOISE_INPUTS))
        columns = np.column_stack([along(place, x, fitted) for place in places])
        column, knots, variances = _noise_curve(columns, residuals)
        if weights is not None and residuals.any():
            at_rows = np.interp(columns[:, column], knots, variances)
            variances = variances * (weights @ residuals**2 / (weights @ at_rows))
        return lambda x, truth, _: np.interp(along(column, x, truth), knots, variances)

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.metrics import regression_metrics

        return regression_metrics()

    def deviance(self, targets: np.ndarray, fitted: np.ndarray, rounding: float) -> np.ndarray:
        error = np.maximum(squared_loss(targets, fitted).mean(axis=-1), rounding)
        return np.asarray(len(targets) * (np.log(2 * np.pi * error) + 1))

    def as_error(self, loss: Any) -> Any:
        return np.sqrt(np.maximum(loss, 0))

    def as_loss(self, error: Any) -> Any:
        return error**2


def _noise_curve(columns: np.ndarray, residuals: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """The column that predicts the squared residuals best, with knots along it and their moving
    mean at each. A single knot makes the noise constant."""
    mean, stride = float(np.mean(residuals**2)), 1 + len(residuals) // MOST_ROWS
    columns, residuals = columns[::stride], residuals[::stride]
    rows, scale = len(residuals), np.mean(residuals**2)
    curve = 0, np.zeros(1), np.array([mean])
    if not scale or rows < 2 * MIN_WINDOW:
        return curve
    order = np.argsort(columns.T, axis=1, kind="stable")
    squares = (residuals**2 / scale)[order]
    totals = np.pad(squares.cumsum(axis=1), ((0, 0), (1, 0)))
    best = 1 - EVIDENCE / rows
    for window in sorted({max(MIN_WINDOW, rows // parts) for parts in WINDOW_PARTS}):
        start = np.clip(np.arange(rows) - window // 2, 0, rows - window)
        sums = totals[:, start + window] - totals[:, start]
        others = TOWARD_MEAN + (1 - TOWARD_MEAN) * (sums - squares).clip(0) / (window - 1)
        deviance = (np.log(others) + squares / others).mean(axis=1)
        if deviance.min() < best:
            best, column = deviance.min(), int(deviance.argmin())
            local = TOWARD_MEAN + (1 - TOWARD_MEAN) * sums[column].clip(0) / window
            knots, place = np.unique(columns[order[column], column], return_inverse=True)
            at_knots = np.bincount(place, local) / np.bincount(place)
            curve = column, knots, at_knots * mean / local.mean()
    return curve

"""Ridge regression. One eigendecomposition a resample serves every penalty."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from nbboot.checks.arguments import number
from nbboot.data.sample import Resamples, Sample
from nbboot.models.family import (
    Coefficients,
    Description,
    Family,
    Fits,
    Fitter,
    Smoother,
    ordered_levels,
)
from nbboot.models.fitter import all_rows, targets_of
from nbboot.models.linear.coefficients import read_coefficients
from nbboot.models.linear.criteria import Projection, closed_form, describe_ridge
from nbboot.models.linear.least_squares import apply_coefficients, weighted_grams
from nbboot.models.scaling import standardise
from nbboot.stats.ridge import NEGLIGIBLE, PrincipalAxes, solve


class Ridge(Family):
    """Ridge regression on standardised inputs, for numbers.

    Parameters
    ----------
    alphas : float or iterable of float, optional
        The levels: penalties, as scikit-learn's `alpha`. By default 0.01, 0.03, 0.1, ... up to 100
        times the rows, where only the mean is left.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.random.default_rng(0).normal(size=(40, 3))
    >>> nbboot.select(nbboot.Ridge([1, 1000]), x, x @ [1, 2, 0], rng=0).chosen.item()
    1.0
    """

    level_name = "alpha"

    def __init__(self, alphas: float | Iterable[float] | None = None) -> None:
        self.alphas = ordered_levels("alphas", alphas, partial(number, least=0), descending=True)

    def __repr__(self) -> str:
        return f"Ridge({'' if self.alphas is None else list(self.alphas)})"

    def grid(self, sample: Sample) -> tuple[float, ...]:
        if self.alphas is not None:
            return self.alphas
        steps = (float(f"{digit}e{power}") for power in range(8, -3, -1) for digit in (3, 1))
        return tuple(alpha for alpha in steps if alpha <= 100 * len(sample))

    def is_limit(self, level: Any) -> bool:
        return bool(level == 0)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return RidgeFitter(sample, levels)

    def _estimator(self, level: Any, task: str) -> Any:
        from sklearn import linear_model

        from nbboot.models.pipelines import Standardised

        if alpha := number("level", level, least=0):
            return Standardised(linear_model.Ridge(alpha, solver="svd"))
        return Standardised(linear_model.LinearRegression())

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        bind = partial(self.bind, levels=(level,))
        return read_coefficients(bind, sample, resamples, shrunk=bool(level > 0))


class RidgeFitter(Fitter):
    """Released final models hold its attributes under these names."""

    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        super().__init__(sample, levels)
        self.alphas = np.array(levels, dtype=float)
        wide = sample.layout.one_hot(sample.x)
        # Around the median, moments lose few digits even in a resample that omits an outlier.
        self.origin = np.median(wide, axis=0)
        extent = np.maximum(wide.max(axis=0) - self.origin, self.origin - wide.min(axis=0))
        self.reach = np.where(extent > 0, extent, 1)
        self.centre = float(sample.y.mean())
        self.columns = self._columns(sample.x)
        self.slow = min(wide.shape) > 150

    def working_bytes(self) -> int:
        width, rows = self.columns.shape
        return int(8 * (4 * rows + 5 * width * min(width, rows) + 3 * width * len(self.levels)))

    def _columns(self, x: np.ndarray) -> np.ndarray:
        """(..., column, row), with ones for the intercept first."""
        wide = self.sample.layout.one_hot(x)
        columns = np.ones((*wide.shape[:-2], wide.shape[-1] + 1, wide.shape[-2]))
        np.subtract(wide.mT, self.origin[:, None], out=columns[..., 1:, :])
        columns[..., 1:, :] /= self.reach[:, None]
        return columns

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        # With no counts, one row of weights makes one decomposition serve the whole chunk.
        weights = np.ones((1, len(self.sample))) if resamples.counts is None else resamples.counts
        y = targets_of(self.sample, resamples) - self.centre
        y_mean = (weights * y).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        if resamples.x is None and len(self.columns) <= len(self.sample):
            slopes, mean = self._by_moments(weights, y - y_mean)
        else:
            slopes, mean = self._by_rows(resamples, np.sqrt(weights), y - y_mean)
        intercept = self.centre + y_mean[..., None] - slopes @ mean
        coefficients = np.concatenate([intercept, slopes], axis=2)
        return Fits(apply_coefficients(coefficients, self._columns(at))[..., None])

    def _by_moments(self, weights: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(replicate, level, column) slopes and (replicate, column, 1) means, of the `columns`.

        It scales Gram matrices, where `_by_rows` would make `decompose` a quarter slower.
        """
        grams = weighted_grams(self.columns, weights)
        total, mean = grams[:, 0, :1], grams[:, 0, 1:] / grams[:, 0, :1]
        centred = grams[:, 1:, 1:] - grams[:, 1:, :1] * mean[:, None]
        own, squares = centred.diagonal(0, 1, 2), grams.diagonal(0, 1, 2)[:, 1:]
        scale = np.sqrt(total / np.where(own > NEGLIGIBLE * squares, own, np.inf))[:, None]
        moments = (weights * y) @ self.columns[1:].T * scale[:, 0]
        return solve(centred * scale * scale.mT, moments, self.alphas) * scale, mean[..., None]

    def _by_rows(
        self, resamples: Resamples, root: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        scaling, columns = standardise(self.sample, resamples)
        design, y = columns[:, 1:] * root[:, None], root * y
        if len(self.columns) > len(self.sample):  # the rows' Gram matrix is the smaller one
            slopes = solve(design.mT @ design, y, self.alphas) @ design.mT
        else:
            slopes = solve(design @ design.mT, (design @ y[..., None])[..., 0], self.alphas)
        mean = (scaling.origin - self.origin[:, None] + scaling.mean) / self.reach[:, None]
        return slopes * (scaling.factor.mT * self.reach), mean

    def _axes(self) -> PrincipalAxes:
        columns = standardise(self.sample, all_rows())[1][0, 1:]
        return PrincipalAxes.of(columns, np.ones(len(self.sample)))

    def smoother(self) -> Smoother:
        """Leaves a row out of the fit, but not out of the scaling."""
        path = self._axes().ridge(self.sample.y, self.alphas)
        return closed_form(self, path.fitted, path.leverage)

    def describe(self, seed: int) -> Description:
        axes, y = self._axes(), self.sample.y
        # Small axes are not quite orthogonal, which would hide an exact fit.
        basis = np.linalg.qr(axes.design[1:].T)[0].T
        return describe_ridge(y, Projection.of(y, basis), axes.squares[1:], self.alphas)

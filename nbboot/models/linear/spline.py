"""Additive natural cubic splines, fitted by least squares."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from nbboot.checks import limits
from nbboot.checks.arguments import whole
from nbboot.data.gaps import filled
from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.blocks import all_rows, in_blocks, targets_of
from nbboot.models.family import Description, Family, Fits, Fitter, Smoother, ordered_levels
from nbboot.models.linear.criteria import Projection, describe_least_squares
from nbboot.models.linear.least_squares import orthonormalise, solve
from nbboot.models.linear.leave_one_out import closed_form
from nbboot.models.linear.natural_spline import Knots
from nbboot.models.linear.polynomial import DEFAULT_MAX_TERMS

DEFAULT_DFS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16)


class Spline(Family):
    """A natural cubic spline for each numeric input and a shift for each category, added up.

    `dfs` are degrees of freedom an input; 1 is a straight line, as is every spline beyond the
    data. By default 1 to 6, 8, 10, 12 and 16, as far as they leave three rows a term.
    """

    level_name = "degrees of freedom"

    def __init__(self, dfs: int | Iterable[int] | None = None) -> None:
        self.dfs = ordered_levels("dfs", dfs, whole)

    def __repr__(self) -> str:
        return f"Spline({'' if self.dfs is None else list(self.dfs)})"

    def grid(self, sample: Sample) -> tuple[int, ...]:
        if self.dfs is not None:
            return self.dfs
        room = min(len(sample) / 3, DEFAULT_MAX_TERMS)
        terms = _count_terms(filled(sample), DEFAULT_DFS)
        steps = zip(DEFAULT_DFS[1:], terms, terms[1:], strict=False)
        return (1, *(df for df, before, count in steps if before < count <= room))

    def is_limit(self, level: Any) -> bool:
        return bool(level == 1)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return SplineFitter(sample, levels)

    def estimator(self, level: Any) -> Any:
        from nbboot.models.twins import SplineRegressor

        return SplineRegressor(whole("level", level))


def _count_terms(sample: Sample, dfs: tuple[int, ...]) -> list[int]:
    gaps = [len(np.unique(column)) - 1 for column in sample.x.T]
    inputs = list(zip(gaps, sample.layout.numeric, strict=True))
    return [1 + sum(min(df, gap) if numeric else gap for gap, numeric in inputs) for df in dfs]


class SplineFitter(Fitter):
    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        super().__init__(sample, levels)
        self.terms = max(_count_terms(sample, levels))
        if self.terms > limits.MAX_POLYNOMIAL_TERMS:
            raise InputError(
                f"Splines with dfs={max(levels)} in these {sample.x.shape[1]} inputs have "
                f"{self.terms:,} terms; the limit is {limits.MAX_POLYNOMIAL_TERMS:,}. "
                "Lower dfs, give fewer inputs, or use Ridge."
            )
        self.centre, self.numeric = float(sample.y.mean()), sample.layout.numeric
        self.slow = self.terms > DEFAULT_MAX_TERMS or self.terms * len(sample) > 50_000

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        if resamples.counts is None and resamples.x is None and at.ndim == 2:
            return self._refit_block(resamples, at)  # one design serves them all
        size = 16 * self.terms * (len(self.sample) + at.shape[-2] + self.terms)
        return in_blocks(self._refit_block, resamples, at, size)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        y = targets_of(self.sample, resamples) - self.centre
        prediction = np.empty((len(resamples), len(self.levels), at.shape[-2]))
        for place, (columns, points) in enumerate(self._designs(resamples, at)):
            coefficients = solve(columns, resamples.counts, y)
            prediction[:, place] = (coefficients[:, None] @ points)[:, 0] + self.centre
        return Fits(prediction[..., None])

    def _designs(
        self, resamples: Resamples, at: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each level, (replicate, column, row) at the training rows and at the points."""
        x = self.sample.x[None] if resamples.x is None else resamples.x
        present = np.array(True) if resamples.counts is None else resamples.counts[:, None] > 0
        knots = Knots(x.mT[:, self.numeric], present)
        points = at[None] if at.ndim == 2 else at
        own_rows = points.shape == x.shape and np.array_equal(points, x)
        for df in self.levels:
            columns = self._columns(knots, df, x)
            yield columns, columns if own_rows else self._columns(knots, df, points)

    def _columns(self, knots: Knots, df: int, x: np.ndarray) -> np.ndarray:
        parts, splines = [np.ones((1, 1, x.shape[1]))], iter(knots.bases(df, x.mT[:, self.numeric]))
        for i, item in enumerate(self.sample.layout.inputs):
            if item.categories is None:
                parts.append(next(splines))
            else:  # the intercept stands for the last category
                parts.append(x[:, None, :, i] == np.arange(len(item.categories) - 1)[:, None])
        count = max(len(knots.gaps), len(x))
        parts = [p if len(p) == count else p.repeat(count, axis=0) for p in parts]
        return np.concatenate(parts, axis=1)

    def _bases(self) -> Iterator[np.ndarray]:
        """Each level's orthonormal (column, row) on all rows, the intercept first."""
        for columns, _ in self._designs(all_rows(), self.sample.x):
            q = orthonormalise(columns).q[0]
            yield q[q.any(axis=1)]

    def smoother(self) -> Smoother:
        """Leaves a row out of the fit, but not out of the knots."""
        y = self.sample.y - self.centre
        levels = [((q @ y) @ q + self.centre, np.square(q).sum(axis=0)) for q in self._bases()]
        fitted, leverage = np.array(levels).swapaxes(0, 1)
        return closed_form(self, fitted, leverage)

    def describe(self, seed: int) -> Description:
        y = self.sample.y
        return describe_least_squares(y, [Projection.of(y, q[1:]) for q in self._bases()])

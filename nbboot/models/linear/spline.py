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
from nbboot.models.blocks import in_blocks, targets_of
from nbboot.models.family import (
    Coefficients,
    Description,
    Family,
    Fits,
    Fitter,
    Smoother,
    ordered_levels,
)
from nbboot.models.linear.criteria import Projection, closed_form, describe_least_squares
from nbboot.models.linear.least_squares import orthonormalise, solve
from nbboot.models.linear.natural_spline import Knots
from nbboot.models.linear.polynomial import DEFAULT_MAX_TERMS, Linear

DEFAULT_DFS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16)
# The designs that are built at once. Fewer would spend more time in Python than on arithmetic.
DESIGN_BYTES = 8 * 2**20
# Past this many cells in the largest design, a fit is slow; with many terms, past a fifth of them.
SLOW_CELLS, MANY_TERMS = 50_000, 40


class Spline(Family):
    """A natural cubic spline for each numeric input and a shift for each category, added up.

    It predicts numbers, and goes on straight beyond the data.

    Parameters
    ----------
    dfs : int or iterable of int, optional
        The levels: degrees of freedom for each input, where 1 is a straight line. By default 1 to
        6, 8, 10, 12 and 16, as far as they leave three rows a term.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.linspace(0, 6, 40)
    >>> nbboot.select(nbboot.Spline([1, 4]), x, np.sin(x), rng=0).chosen.item()
    4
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
        """An unfitted scikit-learn estimator for one level.

        Parameters
        ----------
        level : int
            The degrees of freedom for each input.

        Returns
        -------
        estimator
            It takes raw tables, with text and gaps, and predicts what the family predicts.

        Examples
        --------
        >>> import nbboot
        >>> model = nbboot.Spline().estimator(2).fit([0, 1, 2, None], [0, 2, 4, 9])
        >>> model.predict([1.5, None]).round(6)
        array([3., 9.])
        """
        from nbboot.models.twins import SplineRegressor

        return SplineRegressor(whole("level", level))

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        return Linear().coefficients(sample, 0, resamples) if level == 1 else None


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
        cells = SLOW_CELLS if self.terms <= MANY_TERMS else SLOW_CELLS / 5
        self.slow = self.terms > DEFAULT_MAX_TERMS or self.terms * len(sample) > cells

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        if resamples.counts is None and resamples.x is None and at.ndim == 2:
            return self._refit_block(resamples, at)  # one design serves them all
        size = 8 * self.terms * (len(self.sample) + at.shape[-2] + self.terms)
        return in_blocks(self._refit_block, resamples, at, size, DESIGN_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        x = self.sample.x[None] if resamples.x is None else resamples.x
        y, counts = targets_of(self.sample, resamples) - self.centre, resamples.counts
        if counts is not None:
            # Omitted rows go last, and as many as every replicate has are dropped.
            held = np.argsort(counts == 0, axis=1, kind="stable")
            held = held[:, : np.count_nonzero(counts, axis=1).max()]
            y, counts = np.take_along_axis(y, held, 1), np.take_along_axis(counts, held, 1)
            x = x[np.arange(len(x))[:, None], held]
        rows = x.shape[1]
        prediction = np.empty((len(resamples), len(self.levels), at.shape[-2]))
        for place, design in enumerate(self._designs(x, counts, at)):
            coefficients = solve(design[: len(x), :, :rows], counts, y)
            prediction[:, place] = (coefficients[:, None] @ design[..., rows:])[:, 0] + self.centre
        return Fits(prediction[..., None])

    def _designs(
        self, x: np.ndarray, counts: np.ndarray | None, at: np.ndarray
    ) -> Iterator[np.ndarray]:
        """For each level, (replicate, column, place): the training rows, and then the points."""
        layout, points = self.sample.layout, at[None] if at.ndim == 2 else at
        count, rows = max(len(x), len(points)), x.shape[1]
        values = np.empty((count, x.shape[2], rows + points.shape[1]))
        values[..., :rows], values[..., rows:] = x.mT, points.mT
        present = np.array(True) if counts is None else counts[:, None] > 0
        knots = Knots(values[: len(x), self.numeric, :rows], present)
        scaled = knots.scaled(values[:, self.numeric])
        # The intercept stands for each input's last category.
        widths = np.array([len(item.categories or ()) - 1 for item in layout.inputs])
        shifts = {
            place: values[:, place, None] == np.arange(widths[place])[:, None]
            for place in np.flatnonzero(~self.numeric)
        }
        for df in self.levels:
            widths[self.numeric] = knots.widths(df)
            starts = 1 + np.cumsum(widths) - widths
            design = np.empty((count, 1 + widths.sum(), values.shape[2]))
            design[:, 0] = 1
            for place, columns in shifts.items():
                design[:, starts[place] : starts[place] + widths[place]] = columns
            knots.write(df, scaled, design, starts[self.numeric])
            yield design

    def _bases(self) -> Iterator[np.ndarray]:
        """Each level's orthonormal (column, row) on all rows, the intercept first."""
        for columns in self._designs(self.sample.x[None], None, self.sample.x[:0]):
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

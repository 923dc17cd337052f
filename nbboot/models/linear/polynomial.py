"""Least-squares polynomials. The degrees are nested, so one factorisation serves them all."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from nbboot.checks.arguments import whole
from nbboot.data.gaps import filled
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models.family import (
    Coefficients,
    Description,
    Family,
    Fits,
    Fitter,
    Smoother,
    ordered_levels,
)
from nbboot.models.fitter import points_of, slices, targets_of
from nbboot.models.linear.coefficients import read_coefficients
from nbboot.models.linear.criteria import Projection, closed_form, describe_least_squares
from nbboot.models.linear.least_squares import (
    apply_coefficients,
    inverse_factors,
    orthonormalise,
    weighted_grams,
)
from nbboot.models.terms import Terms, count_terms, is_exact

DEFAULT_MAX_DEGREE = 12
DEFAULT_MAX_TERMS = 150
# Between these pivots a term may be kept in one resample and dropped in the next.
DOUBTFUL_PIVOTS = (1e-11, 1e-4)
# A fit that leaves under this share of the squares may be exact, which only the stable route tells.
NEARLY_EXACT = 1e-8
STABLE_BYTES = 2 * 2**20


class Polynomial(Family):
    """Least-squares polynomials by total degree, interactions included, for numbers.

    Parameters
    ----------
    degrees : int or iterable of int, optional
        The levels. By default every degree up to 12 that leaves three rows a term.
    tame : bool, default True
        Beyond the range of its training rows, each fit goes on straight, along its chord over the
        last tenth of that range. False gives the textbook polynomial, which explodes there.
        `simulate` always uses the textbook one, and so does a fit whose rows lie exactly on it.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.linspace(-2, 2, 40)
    >>> y = x**2 + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> nbboot.select(nbboot.Polynomial([0, 1, 2]), x, y, rng=0).chosen.item()
    2
    """

    level_name = "degree"

    def __init__(self, degrees: int | Iterable[int] | None = None, *, tame: bool = True) -> None:
        if not isinstance(tame, bool | np.bool_):
            raise InputError(f"tame={tame!r} is not valid. Give True or False.")
        self.tame = bool(tame)
        self.degrees = ordered_levels("degrees", degrees, partial(whole, least=0))

    def __repr__(self) -> str:
        degrees = [] if self.degrees is None else [str(list(self.degrees))]
        return f"Polynomial({', '.join(degrees if self.tame else [*degrees, 'tame=False'])})"

    def untamed(self) -> "Polynomial":
        return Polynomial(self.degrees, tame=False)

    def grid(self, sample: Sample) -> tuple[int, ...]:
        if self.degrees is not None:
            return self.degrees
        room = min(len(sample) / 3, DEFAULT_MAX_TERMS)
        layout = filled(sample).layout
        counts = [count_terms(layout, degree) for degree in range(DEFAULT_MAX_DEGREE + 1)]
        higher = [d for d in range(2, len(counts)) if counts[d - 1] < counts[d] <= room]
        return (0, 1, *higher)

    def is_limit(self, level: Any) -> bool:
        return bool(level == 0)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return PolynomialFitter(sample, levels, degrees=levels, tame=self.tame)

    def _estimator(self, level: Any, task: str) -> Any:
        from nbboot.models.pipelines import PolynomialRegressor

        return PolynomialRegressor(whole("level", level, least=0), self.tame)

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        return Linear().coefficients(sample, 0, resamples) if level == 1 else None


class Linear(Family):
    """Least squares with an intercept, for numbers. It has one level.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.arange(20.0)
    >>> result = nbboot.select(nbboot.Linear(), x, 2 * x + 1, rng=0)
    >>> round(result.score.sel(criterion="cv").item(), 6)
    0.0
    """

    def __repr__(self) -> str:
        return "Linear()"

    def grid(self, sample: Sample) -> tuple[int, ...]:
        return (0,)

    def is_limit(self, level: Any) -> bool:
        return True

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return PolynomialFitter(sample, levels, degrees=(1,), tame=False)

    def _estimator(self, level: Any, task: str) -> Any:
        return Polynomial().estimator(1)

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        return read_coefficients(self.bind, sample, resamples, shrunk=False)


class PolynomialFitter(Fitter):
    def __init__(
        self, sample: Sample, levels: tuple[Any, ...], degrees: tuple[int, ...], tame: bool
    ) -> None:
        super().__init__(sample, levels)
        self.tame = tame and max(degrees) > 1
        self.terms = Terms(sample.layout, max(degrees))
        self.in_level = (self.terms.degrees <= np.array(degrees)[:, None]).astype(float)
        self.centre = float(sample.y.mean())
        wide = sample.layout.one_hot(sample.x)
        self.low, self.high = wide.min(axis=0), wide.max(axis=0)
        curved = (sample.layout.numeric & ~sample.layout.derived)[sample.layout.sources]
        orders = {column: np.argsort(wide[:, column]) for column in np.flatnonzero(curved & tame)}
        self.ordered = {column: (order, wide[order, column]) for column, order in orders.items()}
        basis = orthonormalise(self._columns(sample.x)[None])
        self.kept = basis.q[0].any(axis=1)
        self.q, self.transform = basis.q[0, self.kept], basis.transform[0, self.kept]
        lowest, highest = DOUBTFUL_PIVOTS
        self.clear_rank = not ((basis.pivot > lowest) & (basis.pivot < highest)).any()
        self.slow = len(self.terms) > DEFAULT_MAX_TERMS

    def working_bytes(self) -> int:
        width = len(self.terms)
        return 8 * (4 * len(self.sample) + 4 * width * width)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        y = targets_of(self.sample, resamples) - self.centre
        if resamples.x is None and (resamples.counts is None or self.clear_rank):
            prediction, trusted = self._fast(resamples.counts, y, at)
        else:
            prediction = np.empty((len(resamples), len(self.levels), at.shape[-2]))
            trusted = np.zeros(len(resamples), dtype=bool)
        rest = np.flatnonzero(~trusted)
        size = 8 * len(self.terms) * (len(self.sample) + at.shape[-2])
        for some in (rest[block] for block in slices(len(rest), size, STABLE_BYTES)):
            prediction[some] = self._stable(resamples[some], y[some], points_of(at, some))
        return Fits(prediction[..., None])

    def _columns(self, x: np.ndarray) -> np.ndarray:
        return self.terms.evaluate(self.sample.layout.one_hot(x), self.low, self.high)

    def _predict(self, coefficients: np.ndarray, columns: np.ndarray) -> np.ndarray:
        coefficients[..., 0] += self.centre
        return apply_coefficients(coefficients, columns)

    def _fast(
        self, counts: np.ndarray | None, y: np.ndarray, at: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Normal equations in the basis that is orthonormal on all rows."""
        in_level = self.in_level[:, self.kept]
        if counts is None:
            projection, trusted = y @ self.q.T, np.ones(len(y), dtype=bool)
            in_basis = in_level * projection[:, None]
        else:
            inverse, trusted = inverse_factors(weighted_grams(self.q, counts))
            projection = np.einsum("bij,bj->bi", inverse, (counts * y) @ self.q.T)
            in_basis = (in_level * projection[:, None]) @ inverse
        coefficients = apply_coefficients(in_basis, self.transform)
        prediction = self._predict(coefficients, self._columns(at))
        if self.tame:
            self._straighten(prediction, coefficients, counts, at)
            squares = np.vecdot(y if counts is None else counts * y, y)
            trusted &= np.vecdot(projection, projection) < (1 - NEARLY_EXACT) * squares
        return prediction, trusted

    def _straighten(
        self,
        prediction: np.ndarray,
        coefficients: np.ndarray,
        counts: np.ndarray | None,
        at: np.ndarray,
    ) -> None:
        """Predict again, in place, at the few points that lie beyond a fit's own rows."""
        points = self.sample.layout.one_hot(at)
        points = np.broadcast_to(points, (len(prediction), *points.shape[-2:]))
        low, high = (np.tile(end, (len(prediction), 1)) for end in (self.low, self.high))
        beyond = np.zeros(points.shape[:2], dtype=bool)
        present = None if counts is None else counts > 0
        for column, (order, values) in self.ordered.items():
            if present is not None:
                held = present[:, order]
                low[:, column] = values[held.argmax(axis=1)]
                high[:, column] = values[-1 - held[:, ::-1].argmax(axis=1)]
            beyond |= points[..., column] < low[:, column, None]
            beyond |= points[..., column] > high[:, column, None]
        replicates, places = np.nonzero(beyond)
        for some in slices(len(places), 8 * coefficients[0].size):
            fit, place = replicates[some], places[some]
            own = low[fit], high[fit]
            columns = self.terms.evaluate(points[fit, place], self.low, self.high, own)
            prediction[fit, :, place] = np.vecdot(coefficients[fit], columns.T[:, None])

    def _stable(self, resamples: Resamples, y: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Gram-Schmidt on each resample's own range, dropping the terms it cannot determine."""
        one_hot = self.sample.layout.one_hot
        root = np.sqrt(resamples.weights(self.sample))
        wide = one_hot(self.sample.x if resamples.x is None else resamples.x)
        present = root[..., None] > 0
        low = np.where(present, wide, np.inf).min(axis=1)
        high = np.where(present, wide, -np.inf).max(axis=1)
        columns = self.terms.evaluate(np.where(present, wide, low[:, None]), low, high)
        basis = orthonormalise(columns * root[:, None])
        projection = np.einsum("bij,bj->bi", basis.q, root * y)
        coefficients = (self.in_level * projection[:, None]) @ basis.transform
        points, coefficients[..., 0] = one_hot(at), coefficients[..., 0] + self.centre
        within = (low[:, None], high[:, None]) if self.tame else None
        prediction = coefficients @ self.terms.evaluate(points, low, high, within)
        if self.tame:
            residuals = (root * y)[:, None] - (self.in_level * projection[:, None]) @ basis.q
            total = np.square(root * y - projection[:, :1] * basis.q[:, 0]).sum(axis=1)
            sizes = basis.q.any(axis=2) @ self.in_level.T
            rows = np.broadcast_to(wide, (len(y), *wide.shape[-2:]))
            for fit, squares in enumerate(np.vecdot(residuals, residuals)):
                exact = is_exact(rows[fit, root[fit] > 0], sizes[fit], squares, total[fit])
                if exact.any():
                    columns = self.terms.evaluate(points_of(points, fit), low[fit], high[fit])
                    prediction[fit, exact] = coefficients[fit, exact] @ columns
        return np.asarray(prediction)

    def smoother(self) -> Smoother:
        """Leaves a row out of the fit, but not out of the range past which it goes on straight."""
        in_level = self.in_level[:, self.kept]
        fitted = (in_level * (self.q @ (self.sample.y - self.centre))) @ self.q + self.centre
        return closed_form(self, fitted, in_level @ self.q**2)

    def describe(self, seed: int) -> Description:
        y, sizes = self.sample.y, self.in_level[:, self.kept].sum(axis=1).astype(int)
        return describe_least_squares(y, [Projection.of(y, self.q[1:size]) for size in sizes])

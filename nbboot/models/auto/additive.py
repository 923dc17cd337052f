"""The additive kind: a smooth curve for each input, each as free as the evidence allows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from nbboot.models.auto.columns import Columns, ColumnValues, FitRows
from nbboot.models.auto.linear import Solution
from nbboot.stats.ridge import left_out

# The waves of all curves together, and the least and the most for one curve.
ALL_WAVES, LEAST_WAVES, MOST_WAVES = 110, 3, 40
# A curve's waves past each of these numbers get a variance of their own.
BANDS = (6, 16)
# Each term belongs to one of these sorts; the bands of waves follow BENT.
ONE, STRAIGHT, LEVEL, BENT = range(4)
# Where the search starts: the variance of all terms of a sort together, over the noise's.
FIRST_VARIANCES = np.array([1e6, 1.0, 1.0, 0.3, 0.03, 0.01])
# A term's variance is pulled to that of its sort with the weight of this many parameters.
POOLING = 6.0
# This share of the terms may stand out without raising the variance of their sort.
STRONG = 0.2
# More updates fit the variances to the noise.
UPDATES = 4
# Variances stay under this many times the noise's, so that their system can be solved.
LARGEST_VARIANCE = 1e8


@dataclass(frozen=True, eq=False)
class Basis:
    """A line, the line without skew, and sine waves for each number; a column for each flag.

    Waves that shrink with the square of their frequency are the prior of a smoothing spline.
    They hold no trend and stop at the edge of the data, so past it only the lines go on.
    """

    skewed: np.ndarray
    low: np.ndarray
    span: np.ndarray
    wave_column: np.ndarray
    wave_number: np.ndarray
    trend: np.ndarray
    mean: np.ndarray
    inputs: np.ndarray
    sorts: np.ndarray

    @classmethod
    def learn(cls, columns: Columns, values: ColumnValues, rows: FitRows) -> Self:
        ranked, skewed = np.sort(values.even, axis=1), columns.warp.skewed
        inner_values = (np.diff(ranked, axis=1) > 0).sum(axis=1) - 1
        most = np.clip(ALL_WAVES // max(1, (inner_values > 0).sum()), LEAST_WAVES, MOST_WAVES)
        column, number = np.nonzero(np.arange(min(most, len(rows) // 3)) < inner_values[:, None])
        skewed, low, span = (
            skewed[inner_values[skewed] > 0],
            ranked[:, :1],
            np.ptp(ranked, axis=1)[:, None],
        )
        even = values.even[column]
        waves = _waves((values.even - low) / span, column, number + 1)
        trend = (waves * even).mean(axis=1, keepdims=True)
        parts = [values.numbers, values.even[skewed], values.flags, waves - trend * even]
        numbers = columns.number_inputs
        inputs = np.concatenate([[-1], numbers, numbers[skewed], columns.flag_inputs])
        sorts = np.repeat([ONE, STRAIGHT, LEVEL], [1, len(numbers) + len(skewed), len(parts[2])])
        return cls(
            skewed,
            low,
            span,
            column,
            number + 1,
            trend,
            np.concatenate([[0], *(rows.mean(part) for part in parts)])[:, None],
            np.append(inputs, numbers[column]),
            np.append(sorts, BENT + np.searchsorted(BANDS, number + 1)),
        )

    @property
    def terms(self) -> np.ndarray:
        """For each column, the code of the term whose variance it shares."""
        alone = np.where(self.sorts == STRAIGHT, np.arange(len(self.sorts)), 0)
        keys = (alone * len(FIRST_VARIANCES) + self.sorts) * (self.inputs.max() + 2) + self.inputs
        return np.asarray(np.unique_inverse(keys).inverse_indices)

    def __call__(self, values: ColumnValues) -> np.ndarray:
        """(column, row)."""
        inside = values.even.clip(self.low, self.low + self.span)
        waves = _waves((inside - self.low) / self.span, self.wave_column, self.wave_number)
        waves -= self.trend * inside[self.wave_column]
        ones = np.ones(values.flags.shape[1])
        parts = [ones, values.numbers, values.even[self.skewed], values.flags, waves]
        return np.asarray(np.vstack(parts) - self.mean)


def _waves(places: np.ndarray, column: np.ndarray, number: np.ndarray) -> np.ndarray:
    """By the recurrence for sin(kx), which is far cheaper than a sine for each."""
    sines = np.zeros((number.max(initial=1) + 1, *places.shape))
    sines[1], twice_cosine = np.sin(np.pi * places), 2 * np.cos(np.pi * places)
    for k in range(2, len(sines)):
        sines[k] = twice_cosine * sines[k - 1] - sines[k - 2]
    # Each band starts at the same size, so that its variance means the same.
    first = np.array([0, *BANDS])[np.searchsorted(BANDS, number)] + 1
    return np.asarray(sines[number, column] * (3 * (first / number) ** 2)[:, None])


@dataclass(frozen=True, eq=False)
class Curves:
    basis: Basis
    coefficients: np.ndarray

    def __call__(self, values: ColumnValues) -> np.ndarray:
        return np.asarray(self.coefficients @ self.basis(values))


def fit_additive(
    basis: Basis, design: np.ndarray, targets: np.ndarray, rows: FitRows, correlation: float
) -> tuple[Solution, np.ndarray]:
    """The fit, and each column's prior variance over the noise's."""
    whitened = (rows.whiten(part, correlation) for part in (design, targets))
    variances = _variances(basis, *whitened)
    return solve(design, 1 / variances, targets, rows, correlation), variances


def _variances(basis: Basis, design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """MacKay's updates toward the largest marginal likelihood, pooled within each sort."""
    terms, (outputs, rows) = basis.terms, targets.shape
    sorts = np.zeros(terms.max() + 1, dtype=int)
    sorts[terms] = basis.sorts
    gram, moments = design @ design.T, design @ targets.T
    variances = FIRST_VARIANCES[sorts] / np.bincount(sorts)[sorts]
    members = [np.flatnonzero(sorts == sort) for sort in np.unique(sorts)]
    for _ in range(UPDATES):
        root = inverse_root(plus_diagonal(gram, 1 / variances[terms]))
        coefficients = root.T @ (root @ moments)
        used = (1 - np.einsum("ij,ij->j", root, root) / variances[terms]).clip(1e-12)
        rss = np.square(targets - coefficients.T @ design).sum()
        noise = max(rss / max(rows - used.sum(), 1), 1e-14 * outputs)
        sizes = np.bincount(terms, np.square(coefficients).sum(axis=1)) / noise
        used = np.bincount(terms, used)
        usual = np.empty(len(sorts))
        for among in members:
            most = np.sort(sizes[among])[-1 - int(STRONG * len(among))]
            usual[among] = np.minimum(sizes[among], most).sum() / used[among].sum()
        variances = (sizes + POOLING * usual) / (used + POOLING)
        variances = np.where(sorts == ONE, FIRST_VARIANCES[ONE], variances)
        variances = variances.clip(1e-9, LARGEST_VARIANCE)
    return np.asarray(variances[terms])


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The lower triangle R for which R'R is the inverse of `matrix`, which is overwritten."""
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


def plus_diagonal(matrix: np.ndarray, diagonal: np.ndarray | float) -> np.ndarray:
    total = matrix.copy()
    total.flat[:: len(total) + 1] += diagonal
    return total


def solve(
    design: np.ndarray,
    penalties: np.ndarray,
    targets: np.ndarray,
    rows: FitRows,
    correlation: float,
) -> Solution:
    """`design` is (column, row). A row is held out alone, or with its fold if rows have units.

    Each column has its own penalty, so there is no path for `stats.ridge` to share, and by
    eigenvalues in place of Cholesky's factor `validate` takes over twice as long for this kind.
    """
    whitened, whitened_targets = rows.whiten(design, correlation), rows.whiten(targets, correlation)
    gram, moments = plus_diagonal(whitened @ whitened.T, penalties), whitened @ whitened_targets.T
    root = inverse_root(gram.copy())
    coefficients = (root.T @ (root @ moments)).T
    spread = blas.dtrmm(1.0, root, whitened.T, side=1, lower=True, trans_a=True)
    leverage = np.einsum("ij,ij->i", spread, spread)
    held_out = left_out(targets, coefficients @ design, leverage)
    for block in rows.blocks if rows.units is not None else ():
        part = whitened[:, block]
        rest = np.linalg.solve(gram - part @ part.T, moments - part @ whitened_targets[:, block].T)
        held_out[:, block] = rest.T @ design[:, block]
    return Solution(coefficients, held_out, leverage)

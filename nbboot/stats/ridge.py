"""Ridge regression along a path of penalties, which one eigendecomposition serves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# An eigenvalue below this share of the largest is rounding error.
NEGLIGIBLE = 1e-12


def _eigen(grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rising eigenvalues and their vectors. A negligible one is infinite, and so gets no fit."""
    values, vectors = np.linalg.eigh(grams)
    real = values > NEGLIGIBLE * values.max(axis=-1, keepdims=True, initial=0)
    return np.where(real, values, np.inf), vectors


def solve(grams: np.ndarray, right: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """(replicate, penalty, column): `(gram + penalty)^-1 right`."""
    values, vectors = _eigen(grams)
    inverses = 1 / (values[:, None] + penalties[:, None])
    return np.asarray((inverses * (right[:, None] @ vectors)) @ vectors.mT)


def left_out(y: np.ndarray, fitted: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """What a linear smoother would predict for each row without it."""
    return np.asarray(y - (y - fitted) / np.maximum(1 - leverage, 1e-9))


@dataclass(frozen=True, eq=False)
class RidgePath:
    """`coefficients` is (penalty, column), the intercept first. The others are (penalty, row)."""

    coefficients: np.ndarray
    fitted: np.ndarray
    leverage: np.ndarray


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """Centred columns turned to their principal axes, of which there are fewer than rows.

    design:  (axis, row), after a row of ones
    squares: (axis,) its weighted sums of squares
    back:    (axis, column) takes coefficients back to the columns, the intercept first
    """

    design: np.ndarray
    squares: np.ndarray
    back: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray, most: int | None = None) -> Self:
        """From (column, row) values; only the `most` largest axes are kept."""
        mean = columns @ weights / weights.sum()
        centred = columns - mean[:, None]
        rooted = centred * np.sqrt(weights)
        wide = len(columns) > len(weights)
        values, vectors = _eigen(rooted.T @ rooted if wide else rooted @ rooted.T)
        kept = np.flatnonzero(np.isfinite(values))[-(most or 0) :]
        values, vectors = values[kept], vectors[:, kept]
        turn = (rooted @ vectors / np.sqrt(values) if wide else vectors).T
        back = np.vstack([np.eye(1, len(mean) + 1), np.column_stack([-turn @ mean, turn])])
        return cls(with_ones(turn @ centred), np.append(weights.sum(), values), back, weights)

    def ridge(self, y: np.ndarray, penalties: np.ndarray) -> RidgePath:
        """The intercept is free. A row of weight 0 is predicted from the others."""
        inverses = 1 / (self.squares + np.outer(penalties, np.arange(len(self.squares)) > 0))
        mean = y @ self.weights / self.squares[0]
        on_axes = inverses * (self.design @ (self.weights * (y - mean)))
        on_axes[:, 0] += mean
        leverage = inverses @ np.square(self.design) * self.weights
        return RidgePath(on_axes @ self.back, on_axes @ self.design, leverage)


def with_ones(columns: np.ndarray) -> np.ndarray:
    return np.vstack([np.ones(columns.shape[1]), columns])

"""Leave-one-out, degrees of freedom, evidence and code lengths of the linear smoothers."""

from dataclasses import dataclass

import numpy as np

from nbboot.data.sample import Resamples
from nbboot.models.family import Description, Fitter, Smoother
from nbboot.stats.criteria.code_length import grain, linear_code
from nbboot.stats.criteria.evidence import least_squares_evidence, ridge_evidence
from nbboot.stats.ridge import left_out

# Past this leverage the closed form divides by rounding error.
MAX_LEVERAGE = 1 - 1e-6
ROWS_AT_ONCE = 16
# One Newton step stands for a refit without a row only given this many rows for each coefficient.
ROWS_A_COEFFICIENT = 8
# Even then it is no good for the few rows that move their own fit the most.
MOST_MOVED = 16


def closed_form(fitter: Fitter, fitted: np.ndarray, leverage: np.ndarray) -> Smoother:
    """From the (level, row) fit to all rows; rows that decide their own fit are refitted."""
    held_out, ones = left_out(fitter.sample.y, fitted, leverage), np.ones(len(fitter.sample))
    decisive = np.flatnonzero((leverage > MAX_LEVERAGE).any(axis=0))
    _refit_without(fitter, ones, decisive, held_out[..., None])
    return Smoother(leverage, held_out)


def mend_most_moved(
    fitter: Fitter, weights: np.ndarray, held_out: np.ndarray, moves: np.ndarray
) -> np.ndarray:
    """(level, row, output) predictions by a Newton step, with refits where its (..., row) `moves`
    of the scores are the longest."""
    longest = np.abs(moves).reshape(-1, len(weights)).max(axis=0)
    _refit_without(fitter, weights, longest.argsort()[-MOST_MOVED:], held_out)
    return held_out


def _refit_without(fitter: Fitter, weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        counts = weights * (np.arange(len(weights)) != some[:, None])
        without = Resamples(np.zeros(len(some), int), counts)
        out[:, some] = (
            fitter.refit(without, fitter.sample.x[some, None]).prediction[:, :, 0].swapaxes(0, 1)
        )


@dataclass(frozen=True, eq=False)
class Projection:
    """The centred target's coordinates in an orthonormal basis, and the squares left over."""

    slopes: np.ndarray
    rss: float

    @classmethod
    def of(cls, y: np.ndarray, basis: np.ndarray) -> "Projection":
        """`basis` is (column, row), without the intercept and orthogonal to it."""
        centred = y - y.mean()
        slopes = basis @ centred
        return cls(slopes, float(np.var(centred - slopes @ basis) * len(y)))


def describe_least_squares(y: np.ndarray, levels: list[Projection]) -> Description:
    rss = np.array([level.rss for level in levels])
    slopes = np.array([len(level.slopes) for level in levels])
    cell = grain(y, rss.min())
    bits = [linear_code(y, level.rss, level.slopes, level.slopes, cell) for level in levels]
    return Description(slopes + 1.0, least_squares_evidence(y, rss, slopes), *np.array(bits).T)


def describe_ridge(
    y: np.ndarray, whole: Projection, eigenvalues: np.ndarray, alphas: np.ndarray
) -> Description:
    """`whole` is in the eigenvectors of XX' that have these eigenvalues, all above zero."""
    shrinkage = eigenvalues / (eigenvalues + alphas[:, None])
    cell = grain(y, whole.rss + np.square((1 - shrinkage) * whole.slopes).sum(axis=1).min())
    bits = [linear_code(y, whole.rss, whole.slopes, s * whole.slopes, cell) for s in shrinkage]
    evidence = ridge_evidence(y, whole.rss, whole.slopes, eigenvalues, alphas)
    return Description(1 + shrinkage.sum(axis=1), evidence, *np.array(bits).T)

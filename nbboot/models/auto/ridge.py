"""Penalised least squares with its held-out predictions, which the smooth kinds share."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from nbboot.models.auto.rows import FitRows


@dataclass(frozen=True, eq=False)
class Solution:
    """`coefficients` is (output, column), `held_out` (output, row) and `leverage` (row,)."""

    coefficients: np.ndarray
    held_out: np.ndarray
    leverage: np.ndarray


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor of a symmetric matrix, which is overwritten."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("A covariance matrix is not positive definite.")
    return np.asarray(factor)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The lower triangle R for which R'R is the inverse of `matrix`, which is overwritten."""
    return np.asarray(lapack.dtrtri(cholesky(matrix), lower=True, overwrite_c=True)[0])


def plus_diagonal(matrix: np.ndarray, diagonal: np.ndarray | float) -> np.ndarray:
    total = matrix.copy()
    total.flat[:: len(total) + 1] += diagonal
    return total


def solve(
    design: np.ndarray, penalties: np.ndarray, targets: np.ndarray, rows: FitRows, alike: float
) -> Solution:
    """`design` is (column, row). A row is held out alone, or with its fold if rows have units."""
    white, aims = rows.whiten(design, alike), rows.whiten(targets, alike)
    gram, moments = plus_diagonal(white @ white.T, penalties), white @ aims.T
    root = inverse_root(gram.copy())
    coefficients = (root.T @ (root @ moments)).T
    spread = blas.dtrmm(1.0, root, white.T, side=1, lower=True, trans_a=True)
    leverage = np.einsum("ij,ij->i", spread, spread)
    held_out = targets - (targets - coefficients @ design) / np.maximum(1 - leverage, 1e-9)
    for block in rows.blocks if rows.units is not None else ():
        part = white[:, block]
        rest = np.linalg.solve(gram - part @ part.T, moments - part @ aims[:, block].T)
        held_out[:, block] = rest.T @ design[:, block]
    return Solution(coefficients, held_out, leverage)


def with_ones(design: np.ndarray) -> np.ndarray:
    return np.vstack([np.ones(design.shape[1]), design])

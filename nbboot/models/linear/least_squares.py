"""Weighted least squares for a chunk of resamples: a fast route and a stable one.

The fast one solves the normal equations. By the stable one alone, which is Gram-Schmidt, splines
take twice as long on 200 rows, and polynomials of one input six times.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

# A column is dependent when earlier ones leave less than this share of it (R's `lm` agrees).
DEPENDENT = 1e-7
# The fast route squares the condition number; up to here it keeps nine digits.
MAX_CONDITION = 1e7
# A column may be dependent when, by the fast route, less than this share of its squares is left.
SUSPECT = 1e-9
# Up to this many products of two columns are shared; without, polynomials take 1.3 times as long.
OUTER_PRODUCT_NUMBERS = 2**20


@dataclass(frozen=True, eq=False)
class Orthonormal:
    """`q == transform @ columns`, with orthonormal rows; a dependent column's row is zero.

    `pivot` is the share of each column's length that the earlier ones leave.
    """

    q: np.ndarray
    transform: np.ndarray
    pivot: np.ndarray


def orthonormalise(columns: np.ndarray) -> Orthonormal:
    """Gram-Schmidt on (replicate, column, row), in order, dropping dependent columns."""
    count, width, _ = columns.shape
    q = np.zeros_like(columns)
    transform = np.zeros((count, width, width))
    pivot = np.zeros((count, width))
    lengths = np.linalg.norm(columns, axis=2)
    for j in range(width):
        rest, recipe = columns[:, j, None].copy(), transform[:, j, None]
        recipe[..., j] = 1
        for _ in range(2):  # the second pass removes what rounding left of the first
            overlap = rest @ q[:, :j].mT
            rest -= overlap @ q[:, :j]
            recipe -= overlap @ transform[:, :j]
        length = np.linalg.norm(rest[:, 0], axis=1)
        # The first column is the intercept: a column far shorter than it is rounding noise.
        pivot[:, j] = length / np.maximum(lengths[:, j], 1e-3 * lengths[:, 0])
        scale = 1 / np.where(pivot[:, j] > DEPENDENT, length, np.inf)
        q[:, j] = rest[:, 0] * scale[:, None]
        recipe *= scale[:, None, None]
    return Orthonormal(q, transform, pivot)


def weighted_grams(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(replicate, column, column) from shared (column, row) values and (replicate, row) weights."""
    width, rows = columns.shape
    if width * width * rows <= OUTER_PRODUCT_NUMBERS and len(weights) > width:
        outer = (columns[:, None] * columns).reshape(width * width, rows)
        return np.asarray((weights @ outer.T).reshape(-1, width, width))
    # A matrix times itself takes half the work.
    return np.stack([(rooted := columns * root) @ rooted.T for root in np.sqrt(weights)])


def inverse_factors(grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of each Gram matrix's lower Cholesky factor, and whether it can be trusted."""
    inverse = np.zeros_like(grams)
    for place, gram in enumerate(grams):
        factor, failed = lapack.dpotrf(gram, 1)
        if not failed:
            inverse[place] = lapack.dtrtri(factor, 1)[0]
    size = np.einsum("bii->b", grams) / grams.shape[1]
    condition = size * np.einsum("bij,bij->b", inverse, inverse)
    return inverse, (condition > 0) & (condition < MAX_CONDITION)


def _without_dependent(gram: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, bool]:
    """`inverse_factors` for one Gram matrix, less the columns that earlier ones explain exactly.

    That is common, as when a resample lacks a category, and the stable route would then take up to
    1.4 times as long.
    """
    lengths = np.diag(gram).copy()
    # With a little added, the factor exists, and its small pivots show which columns to suspect.
    factor, failed = lapack.dpotrf(gram + np.diag(lengths * SUSPECT / 1e4), 1)
    suspects = np.flatnonzero(np.diag(factor) ** 2 < SUSPECT * lengths)
    if failed or not len(suspects):
        return factor, False
    rest = gram.copy()
    rest[suspects] = rest[:, suspects] = 0
    rest[suspects, suspects] = gram[0, 0]
    inverse, trusted = (part[0] for part in inverse_factors(rest[None]))
    inverse[suspects] = 0
    earlier = np.arange(len(gram)) < suspects[:, None]
    left = columns[suspects] - ((gram[suspects] @ inverse.T * earlier) @ inverse) @ columns
    return inverse, bool(
        trusted and (np.vecdot(left, left) < DEPENDENT**2 * lengths[suspects]).all()
    )


def apply_coefficients(coefficients: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(replicate, level, column) times ([replicate,] column, point)."""
    if columns.ndim == 3:
        return np.asarray(coefficients @ columns)
    count, levels, width = coefficients.shape
    return np.asarray((coefficients.reshape(-1, width) @ columns).reshape(count, levels, -1))


def solve(columns: np.ndarray, counts: np.ndarray | None, y: np.ndarray) -> np.ndarray:
    """(replicate, column) coefficients for (replicate, column, row); dependent columns get 0.

    Without counts, one design may serve all the targets. With them, `columns` is overwritten.
    """
    if counts is not None:
        root = np.sqrt(counts)
        columns *= root[:, None]
        y = y * root
    y = y.reshape(len(columns), -1, y.shape[1])  # each design's targets
    grams = columns @ columns.mT
    diagonal = np.einsum("bii->bi", grams)
    diagonal += (diagonal == 0) * diagonal[:, :1]  # an empty column is no reason to go slowly
    inverse, trusted = inverse_factors(grams)
    for place in np.flatnonzero(~trusted):
        inverse[place], trusted[place] = _without_dependent(grams[place], columns[place])
    coefficients = y @ columns.mT @ inverse.mT @ inverse
    if not trusted.all():
        basis = orthonormalise(columns[~trusted])
        coefficients[~trusted] = y[~trusted] @ basis.q.mT @ basis.transform
    return np.asarray(coefficients.reshape(-1, columns.shape[1]))
